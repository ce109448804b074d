"""Where the demo keeps its files."""

from pathlib import Path

from whyword.audits.store import PAGE
from whyword.evaluation.store.folder import REPORT
from whyword.repairs.api import files_for


class DemoFolder:
    """`root` is also the folder of a run, so all but the demo's page lies in folders below it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.page = root / "demo.html"
        self.report_page = root / REPORT
        self.audit = root / "audit"
        self.audit_page = self.audit / PAGE
        self.tickets = root / "tickets"
        self.training_data = self.tickets / "train.csv"
        self.test_data = self.tickets / "test.csv"
        self.repair = files_for(self.tickets / "repaired.csv")
        self.first_model = self.tickets / "first.joblib"
        self.fixed_model = self.tickets / "fixed.joblib"
