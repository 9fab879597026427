from pathlib import Path

_FOLDER = Path(__file__).parents[2] / "examples" / "leaky_residual"

REFERENCE = (_FOLDER / "reference.py").read_text().replace("(512, 1024)", "(64, 256)")
BROKEN_REFERENCE = REFERENCE.replace("import torch\n", "import torch, a_missing_package\n")
RIGHT = (_FOLDER / "cpu_one_pass.py").read_text()
WRONG = RIGHT.replace("self.slope)", "0.0)")
UNCOMPILABLE = RIGHT.replace("scale = slope;", "scale = slop;")
CRASHING = "class ModelNew(Model):\n    def forward(self, x, residual):\n        return 1 / 0\n"
DECOY = "class ModelNew(Model):\n    pass\n"
