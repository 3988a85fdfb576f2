"""Print the benchmark's tables, as Markdown. Arguments name the sections; without any, all of them run."""

import platform
import sys

import bench_arrays
import bench_captures
import bench_gltf
import bench_jobs
import bench_live
import bench_world
import bpy
import numpy
import scipy

SECTIONS = {
    work.__name__: work
    for work in (
        bench_jobs.bake,
        bench_live.live,
        bench_jobs.compare,
        bench_jobs.convert,
        bench_world.reduce,
        bench_world.flatten,
        bench_captures.smooth,
        bench_gltf.gltf,
        bench_jobs.jobs,
        bench_jobs.scaling,
        bench_arrays.arrays,
    )
}

wanted = sys.argv[sys.argv.index("--") + 1 :] or list(SECTIONS)
if not set(wanted) <= set(SECTIONS):
    sys.exit(f"The sections are: {', '.join(SECTIONS)}")
print(
    f"## Blender {bpy.app.version_string}, NumPy {numpy.__version__}, SciPy {scipy.__version__}, {platform.machine()}"
)
for name in wanted:
    SECTIONS[name]()
