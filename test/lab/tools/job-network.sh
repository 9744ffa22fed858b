# Programs whose parts talk to each other across jobs and nodes. dask is in slurm.sh.
matrix_tool parsl from_conda parsl=2026.4.20 python=3.11
matrix_tool jupyter from_conda jupyter_server=2.21.1 ipykernel=6 python=3.11
matrix_tool torch from_conda pytorch-cpu=2.14.1
