"""Compiles each kernel once for every instruction set; one of them is imported at run time."""

import copy
import os
import platform
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("rir_plugin/kernels")
PACKAGE = "rir_plugin.kernels"
# Scalar code, which runs before a level is chosen or gains nothing from one.
BUILT_ONCE = {
    "cpu",
    "histories",
    "neighbours",
    "numbering",
    "orders",
    "products",
    "requests",
    "sampling",
    "sparse",
}

LEVEL_FLAGS: dict[str, list[str]] = {"portable": []}
# The platform names the target of a cross-compilation; a Mac's may be "universal2".
if platform.machine().lower() in ("x86_64", "amd64") and "aarch64" not in sysconfig.get_platform():
    LEVEL_FLAGS["avx2"] = ["-mavx2", "-mfma"]
    LEVEL_FLAGS["avx512"] = ["-mavx2", "-mfma", "-mavx512f", "-mavx512bw", "-mavx512vl"]

# The kernels fuse multiply-adds by name, so that a score's bits don't depend on the loop around it.
FLAGS = ["-std=c++17", "-O3", "-g0", "-fno-math-errno", "-ffp-contract=off"]
SANITIZERS = []
if os.environ.get("RIR_SANITIZE") == "1":
    SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    FLAGS += [*SANITIZERS, "-O1", "-g1", "-fno-wrapv"]


class BuildLevels(build_ext):
    """Builds in parallel, keeping apart the objects that come from one source."""

    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extension(self, ext: Extension) -> None:
        builder = copy.copy(self)
        builder.build_temp = os.path.join(self.build_temp, ext.name)
        build_ext.build_extension(builder, ext)


def extensions() -> list[Extension]:
    shared = f"{PACKAGE}._runtime"
    sources = [
        Extension(
            f"{PACKAGE}.{source.stem}",
            [str(source)],
            language="c++",
            include_dirs=[str(KERNELS)],
            depends=[str(header) for header in KERNELS.glob("simd/*.h")],
            extra_compile_args=FLAGS,
            extra_link_args=SANITIZERS,
        )
        for source in sorted(KERNELS.glob("*.pyx"))
    ]
    runtime = Extension(shared, [str(KERNELS / "_runtime.c")], extra_compile_args=["-O2", "-g0"])
    translated = cythonize(
        [*sources, runtime],
        build_dir="build/cython",
        shared_utility_qualified_name=shared,
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
        },
    )
    modules = []
    for extension in translated:
        name = extension.name.rpartition(".")[2]
        if name in BUILT_ONCE or extension.name == shared:
            modules.append(extension)
            continue
        for level, flags in LEVEL_FLAGS.items():
            module = copy.copy(extension)
            module.name = f"{PACKAGE}.{level}.{name}"
            module.extra_compile_args = FLAGS + flags
            modules.append(module)
    return modules


setup(
    # PyPI already has a package called "adapters", so ours installs inside rir_plugin.
    packages=find_packages(include=["rir_plugin*"])
    + [f"rir_plugin.{name}" for name in find_packages(include=["adapters*"])],
    package_dir={"rir_plugin": "rir_plugin", "rir_plugin.adapters": "adapters"},
    ext_modules=extensions(),
    cmdclass={"build_ext": BuildLevels},
)
