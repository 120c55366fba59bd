"""Finds the endoscope's picture among the panels, insets and text that a recorder adds to it.

What a recorder draws has edges that are sharp, exactly upright or level, and stay in one place.
`seams` marks such edges, `rectangles` joins them, `panes` picks the part of the frame that shows
the endoscope, and `outline` trims that part to the picture. `finding` runs these steps, and
`cleaning` removes all else from a frame.
"""
