# The tools that researchers keep in their homes. conda is in conda.sh, and R, TeX and Lmod come from the system.
tool python-tools from_conda uv=0.12.21 pixi=0.69.0 micromamba=2.9.0 huggingface_hub=1.32.0 python=3.12
tool julia from_conda julia=1.12.5
tool juliaup from_conda juliaup=1.19.9
tool apptainer from_conda apptainer=1.4.5
