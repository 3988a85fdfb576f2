import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_core_and_the_api_need_numpy_alone():
    modules = [
        ".".join(path.relative_to(ROOT).with_suffix("").parts) for path in (ROOT / "addon" / "core").rglob("*.py")
    ]
    barred = "import sys; sys.modules.update(bpy=None, mathutils=None, scipy=None)"
    imports = subprocess.run(
        [sys.executable, "-c", f"{barred}; import addon.api, {', '.join(modules)}"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert imports.returncode == 0, imports.stderr
