"""Usage: pack.py WHEEL FOLDER. Writes the extension's zip with that wheel into the folder, and prints its path."""

import sys
import zipfile
from pathlib import Path

SOURCE = Path(__file__).with_name("muslin_cloth")


def main() -> None:
    wheel, folder = map(Path, sys.argv[1:])
    _, version, *_, tag = wheel.stem.split("-")
    system = "macos" if tag.startswith("macosx") else "windows" if tag.startswith("win") else "linux"
    platform = f"{system}-{'arm64' if tag.endswith(('arm64', 'aarch64')) else 'x64'}"
    added = f'version = "{version}"\nplatforms = ["{platform}"]\nwheels = ["./wheels/{wheel.name}"]\n'
    path = folder / f"{SOURCE.name}-{version}-{platform}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("blender_manifest.toml", (SOURCE / "blender_manifest.toml").read_text() + added)
        archive.write(wheel, f"wheels/{wheel.name}")
        for file in sorted(SOURCE.glob("*.py")):
            archive.write(file, file.name)
    print(path)


if __name__ == "__main__":
    main()
