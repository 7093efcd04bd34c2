"""Build the command with Go, and put it in the wheel. GOOS and GOARCH choose another platform."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The binary is static, so on Linux it suits every C library.
PLATFORMS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}


class GoBuild(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        go = shutil.which("go")
        if go is None:
            raise SystemExit(
                "Building polycover needs Go 1.26 or later, and there is no `go` on the PATH. "
                "Install it from https://go.dev/dl/, or install a wheel, which needs no Go."
            )
        system, processor = subprocess.check_output([go, "env", "GOOS", "GOARCH"], text=True).split()
        name = "polycover.exe" if system == "windows" else "polycover"
        self.scratch = tempfile.TemporaryDirectory()
        folder = os.path.join(self.root, "python", "polycover", "bin") if version == "editable" else self.scratch.name
        binary = os.path.join(folder, name)
        command = [go, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "./cmd/polycover"]
        subprocess.run(command, cwd=self.root, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
        if version != "editable":
            build_data["force_include"][binary] = f"polycover/bin/{name}"
        build_data["shared_scripts"][binary] = name
        build_data["pure_python"] = False
        platform = PLATFORMS.get(f"{system}/{processor}") or sysconfig.get_platform().replace("-", "_").replace(
            ".", "_"
        )
        build_data["tag"] = f"py3-none-{platform}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
