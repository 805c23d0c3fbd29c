"""Install spanwatch outside the checkout, from a wheel and from git, and run the demo on each."""

import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

ROOT = Path(__file__).resolve().parents[1]
PIP = ("-m", "pip", "--quiet", "--disable-pip-version-check")


def check_contents(wheel):
    """Every source file of both packages is in the wheel: modules, stubs, markers, templates."""
    wanted = {
        path.relative_to(top).as_posix()
        for top in (ROOT / "src", ROOT / "kernels")
        for path in top.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    if held != wanted:
        sys.exit(f"the wheel lacks {sorted(wanted - held)} and adds {sorted(held - wanted)}")
    print(f"{wheel.name} holds all {len(wanted)} files")


def check_demo(requirement, folder):
    venv.create(folder, with_pip=True)
    install = [folder / "bin/python", *PIP, "install", "--no-compile", requirement]
    subprocess.run(install, check=True)
    demo = [folder / "bin/spanwatch", "demo", "--report", "demo.html"]
    subprocess.run(demo, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    print(f"the demo runs from {requirement}")


def main():
    with TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.executable, *PIP, "wheel", "--no-deps", "-w", folder, ROOT], check=True)
        (wheel,) = folder.glob("*.whl")
        check_contents(wheel)
        check_demo(wheel, folder / "from-wheel")
        check_demo(f"git+{ROOT.as_uri()}", folder / "from-git")


if __name__ == "__main__":
    main()
