"""Finds the endoscope's picture among the panels, insets and text that a recorder adds to it.

What a recorder draws has edges that are sharp, exactly upright or level, and stay in one place.
`seams` marks such edges, and `rectangles` joins them. `panes` lists the parts of the frame that may
show the endoscope, `choice` picks one, and `outline` trims it to the picture. `finding` runs these
steps, and `cleaning` removes all else from a frame.
"""
