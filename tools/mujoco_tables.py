"""Writes the tables of crates/mujoco: the layout of MuJoCo's structs, and the files that the tasks need.

Usage: python -m tools.mujoco_tables PACKAGES [--check]

PACKAGES is the folder that `tools/build/setup.sh mujoco` fills. A C compiler works out the offsets.
"""

import argparse
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

TABLES = Path(__file__).parent.parent / "crates" / "mujoco" / "src"
HEADING = "# Written by tools/mujoco_tables.py"
ASSETS = {
    "gymnasium": ("gymnasium/envs/mujoco/assets", ["*.xml"]),
    "gymnasium_robotics": (
        "gymnasium_robotics/envs/assets",
        ["fetch/*.xml", "stls/fetch/*.stl", "textures/block.png"],
    ),
}

PROGRAM = r"""
#include <stddef.h>
#include <stdio.h>
#include <mujoco/mujoco.h>
#include <mujoco/mjxmacro.h>

#define TYPE(value) _Generic((value), double: "double", float: "float", int: "int", mjtSize: "long", \
  mjtByte: "byte", char: "byte", _Bool: "byte", default: NULL)
#define HELD(name, label, owner, field, first, len) \
  printf("%s %s %s %zu %d\n", name, label, TYPE(((owner*)0)->first), offsetof(owner, field), len);
#define POINTED(label, owner, field, rows, columns) { \
  const char* size = NULL; int len = columns; const char* type = TYPE(*((owner*)0)->field); \
  if (type) printf("%s %s %s* %zu %s %d%s%s\n", #field, label, type, offsetof(owner, field), #rows, len, \
    size ? " " : "", size ? size : ""); }
#undef MJ_M
#define MJ_M(name) (size = #name, 1)

int main(void) {
  printf("from the headers of MuJoCo %d: name, struct, type, offset, shape.\n", mjVERSION_HEADER);
#define X(name) HELD(#name, "model", mjModel, name, name, 1)
  MJMODEL_SIZES
#undef X
#define X(type, name, len) HELD("opt." #name, "model", mjModel, opt.name, opt.name, len)
#define XVEC(type, name, len) HELD("opt." #name, "model", mjModel, opt.name, opt.name[0], len)
  MJOPTION_FIELDS
#undef X
#undef XVEC
#define X(name, len) HELD("stat." #name, "model", mjModel, stat.name, stat.name, len)
#define XVEC(name, len) HELD("stat." #name, "model", mjModel, stat.name, stat.name[0], len)
  MJSTATISTIC_FIELDS
#undef X
#define X(type, name, rows, columns) POINTED("model", mjModel, name, rows, columns)
  MJMODEL_POINTERS
#undef X
#define X(type, name, rows, columns) POINTED("data", mjData, name, rows, columns)
  MJDATA_POINTERS
  HELD("time", "data", mjData, time, time, 1)
  HELD("warning", "data", mjData, warning, warning[0].number, 2 * mjNWARNING)
  HELD("message.level", "message", mjLogMessage, level, level, 1)
  HELD("message.subject", "message", mjLogMessage, subject, subject[0], 1024)
}
"""


def layout(packages: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "layout"
        command = ["cc", "-std=c11", f"-I{packages / 'mujoco' / 'include'}", "-xc", "-", "-o", str(program)]
        subprocess.run(command, input=PROGRAM, text=True, check=True)
        return f"{HEADING} {subprocess.check_output([program], text=True)}"


def tasks(packages: Path) -> str:
    lines = [f"{HEADING}: package, folder, file, CRC-32."]
    for name, (folder, patterns) in ASSETS.items():
        (metadata,) = packages.glob(f"{name}-*.dist-info")
        requirement = metadata.stem.replace("-", "==").replace("_", "-")
        for path in sorted(path for pattern in patterns for path in (packages / folder).glob(pattern)):
            relative = path.relative_to(packages / folder).as_posix()
            lines.append(f"{requirement} {folder} {relative} {zlib.crc32(path.read_bytes()):08x}")
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", type=Path)
    parser.add_argument(
        "--check", action="store_true", help="fail if a table is out of date, and write nothing"
    )
    arguments = parser.parse_args()
    for name, text in {
        "layout.txt": layout(arguments.packages),
        "tasks.txt": tasks(arguments.packages),
    }.items():
        if not arguments.check:
            (TABLES / name).write_text(text)
        elif (TABLES / name).read_text() != text:
            sys.exit(f"{name} is out of date; run python -m tools.mujoco_tables")


if __name__ == "__main__":
    main()
