# For Spack. UNTESTED: it has never been run. In a checkout: spack dev-build agent-sandbox@develop
from spack.package import *


class AgentSandbox(MakefilePackage):
    """A kernel-enforced jail for AI coding agents and other untrusted commands."""

    has_code = False
    license("MIT")
    version("develop")

    requires("platform=linux")
    depends_on("c", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("bubblewrap", type=("build", "run"))
    depends_on("curl")
    depends_on("jansson")
    depends_on("libinih")
    depends_on("libmnl")
    depends_on("libseccomp")
    depends_on("openssl")

    # SYSTEM_LIBDIRS keeps its default, as Spack's own rpath leaves out the system's directories, and so the C library.
    @property
    def install_targets(self) -> list[str]:
        return ["install", f"PREFIX={self.prefix}"]

    @run_after("install")
    @on_package_attributes(run_tests=True)
    def launch_after_install(self) -> None:
        self.test_launch()

    def test_launch(self) -> None:
        """run a command in a jail"""
        ctl = Executable(join_path(self.prefix.bin, "agent-sandbox-ctl"))
        bwrap = join_path(self.spec["bubblewrap"].prefix.bin, "bwrap")
        ctl("doctor", "--no-config", "--set", f"BWRAP={bwrap}")
