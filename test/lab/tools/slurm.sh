tool submitit from_conda submitit=1.5.4 python=3.11
