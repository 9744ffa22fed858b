tool submitit from_conda submitit=1.5.4 python=3.11
tool dask from_conda dask-jobqueue=0.9.0 python=3.11
