"""Draws a model card's held-out predictions against the ratings, as SVG."""

from xml.etree.ElementTree import Element, SubElement, tostring

from app.procedures.schemas import Scale
from app.training.card import CrossValidation

SIDE, MARGIN = 420, 56
INK, BLUE = "#1f2933", "#0072b2"


def held_out_plot(validation: CrossValidation, scale: Scale, synthetic: bool) -> bytes:
    """Returns an SVG scatter plot of held-out scores against ratings, with the 90% band."""
    whole = SIDE + 2 * MARGIN
    svg = Element(
        "svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {whole} {whole}", role="img"
    )
    svg.set("font-family", "sans-serif")

    def add(tag: str, text: str | None = None, **attributes: object) -> None:
        named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
        SubElement(svg, tag, named).text = text

    def label(text: str, x: float, y: float, **attributes: object) -> None:
        add("text", text, x=x, y=y, text_anchor="middle", font_size=14, fill=INK, **attributes)

    def place(rating: float, prediction: float) -> tuple[float, float]:
        up = min(max(scale.unit(prediction), 0), 1)
        return round(MARGIN + SIDE * scale.unit(rating), 1), round(MARGIN + SIDE * (1 - up), 1)

    correlation = validation.ranking or validation.spearman  # the one that the card leads with
    title = f"Unseen surgeons: Spearman {correlation.value:.2f}"
    if synthetic:
        title = f"Synthetic. {title}"
    add("title", title)
    add("rect", width=whole, height=whole, fill="white")
    label(title, whole / 2, MARGIN - 28)
    label("The band is the 90% interval", whole / 2, MARGIN - 10)
    low, high, half = scale.low, scale.high, min(validation.interval_half_width, scale.span)
    band = [
        (low, low),
        (low + half, low),
        (high, high - half),
        (high, high),
        (high - half, high),
        (low, low + half),
    ]
    add(
        "polygon", points=" ".join("{},{}".format(*place(*p)) for p in band), fill=BLUE, opacity=0.1
    )
    add(
        "path",
        d="M{},{} L{},{}".format(*place(low, low), *place(high, high)),
        stroke=INK,
        opacity=0.4,
    )
    add("rect", x=MARGIN, y=MARGIN, width=SIDE, height=SIDE, fill="none", stroke=INK)
    for tick in (scale.points(step / 4) for step in range(5)):
        x, y = place(tick, tick)
        label(f"{tick:g}", x, MARGIN + SIDE + 20)
        label(f"{tick:g}", MARGIN - 16, y + 5)
    label("Rating", whole / 2, whole - 12)
    label("Held-out score", -whole / 2, 16, transform="rotate(-90)")
    for case in validation.predictions:
        x, y = place(case.rating, case.prediction)
        add("circle", cx=x, cy=y, r=4.5, fill=BLUE, opacity=0.75)
    return tostring(svg)
