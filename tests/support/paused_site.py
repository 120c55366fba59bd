"""A site with a real API and no workers, whose jobs wait until the test runs them."""

from uuid import uuid4

import numpy as np

from app.core.service import Service
from app.core.settings import Settings
from tests.support.api import Api
from tests.support.site import Site
from tests.support.suturing import as_csv, suturing


class PausedSite(Site):
    """`api` calls the same database from this process, and `api.work()` runs the waiting jobs."""

    def __init__(self, folder):
        database_url = f"sqlite:///{folder}/database.sqlite"
        super().__init__(folder, queues=(), database_url=database_url, backbone="mobilenetv3")

    def connect(self):
        super().connect()
        self.api = Api(Service(Settings(**self.settings)))

    def add_unreadable_case(self, **details):
        """Its job fails at once when it is run."""
        return self.api.upload(b"\0" + uuid4().bytes, **details)

    def add_sutures(self, skill, seed, **details):
        """A case of tracked hands, which is analysed without any video."""
        file = self.folder / f"sutures-{seed}.csv"
        file.write_bytes(as_csv(suturing(4, clumsiness=0.8 - 0.7 * skill, seed=seed)))
        return self.client.upload(file, procedure="open-suturing", **details)

    def add_rated_sutures(self):
        """Twelve cases by three surgeons. The later the upload, the earlier the operation."""
        cases = []
        for n, skill in enumerate(np.random.default_rng(0).permutation(np.linspace(0, 1, 12))):
            details = {"reference": f"Suture {n}", "performed_on": f"2025-01-{20 - n:02}"}
            case = self.add_sutures(skill, n, surgeon=f"S{n % 3}", **details)
            cases.append(case | {"grs": 1 + 4 * skill})
        self.api.work()
        return cases

    def train_on(self, cases, grades):
        """Returns the id of a model that learned these grades."""
        for case, grs in zip(cases, grades, strict=True):
            for rater, bias in (("A", 0), ("B", 0.9 if grs < 3 else -0.9)):
                self.client.rate(case["id"], grs=grs + bias, rater=rater)
        wanted = {"procedure": "open-suturing", "compare": False}
        run = self.api.ok("POST", "/v1/training-runs", json=wanted)
        self.api.work()
        run = self.api.ok("GET", f"/v1/training-runs/{run['id']}")
        assert run["status"] == "succeeded", run["error"]
        return run["model_id"]

    def activate(self, model_id):
        self.api.ok("POST", f"/v1/models/{model_id}/activate", params={"force": True})
        self.api.work()
