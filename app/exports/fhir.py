"""An assessment as a FHIR R4 Observation."""

from typing import Any

from app.assessments.definitions import ADDITIVE, SECONDS, WIDTHS
from app.assessments.schemas import AssessmentOut
from app.cases.tables import Case

ABSENT_REASONS = "http://terminology.hl7.org/CodeSystem/data-absent-reason"
UCUM = "http://unitsofmeasure.org"
POINTS = {"unit": "points", "system": UCUM, "code": "{score}"}
UCUM_CODES = {SECONDS: "s", WIDTHS: "{view_width}"}


def as_observation(case: Case, assessment: AssessmentOut) -> dict[str, Any]:
    """Returns the assessment as a FHIR Observation, ready to be written as JSON.

    No standard code exists for this score, so the codes are text.
    """
    grs, model = assessment.grs, assessment.model
    parts = {"90% interval, low": grs.low, "90% interval, high": grs.high} if grs else {}
    parts |= assessment.items | {
        f"{name} path": path.score for name, path in assessment.paths.items()
    }
    quantities = {name: {"value": round(value, 2), **POINTS} for name, value in parts.items()}
    for name in ADDITIVE:
        if measure := assessment.measures.get(name):
            unit = {"unit": measure.unit, "system": UCUM, "code": UCUM_CODES[measure.unit]}
            quantities[name] = {"value": round(measure.value, 2), **unit}
    if case.difficulty is not None:
        quantities["difficulty"] = {"value": case.difficulty, **POINTS}
    notes = list(assessment.warnings)
    if assessment.unscored_reason:
        notes.append(assessment.unscored_reason)
    # The subject cannot be a practitioner, so the surgeon is the focus.
    focus = [("Practitioner", case.surgeon), ("Procedure", case.reference)]
    not_performed = {"coding": [{"system": ABSENT_REASONS, "code": "not-performed"}]}
    observation = {
        "resourceType": "Observation",
        "id": str(assessment.id),
        "identifier": [{"system": "urn:ietf:rfc:3986", "value": assessment.id.urn}],
        "status": "preliminary" if assessment.warnings else "final",
        "code": {"text": f"Global rating score of surgical skill, from video ({case.procedure})"},
        "focus": [{"type": kind, "identifier": {"value": name}} for kind, name in focus if name],
        "effectiveDateTime": case.performed_on.isoformat() if case.performed_on else None,
        "issued": assessment.created_at.isoformat(),
        "valueQuantity": {"value": round(grs.value, 2), **POINTS} if grs else None,
        "dataAbsentReason": None if grs else not_performed,
        "note": [{"text": note} for note in notes],
        "device": {"display": f"Surgiscore model {model.id}"} if model else None,
        "component": [
            {"code": {"text": name}, "valueQuantity": quantity}
            for name, quantity in quantities.items()
        ],
    }
    return {name: value for name, value in observation.items() if value}  # FHIR forbids empties
