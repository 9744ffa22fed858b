# The clients of the shipped credential routes. npm, pip and huggingface_hub are in other topics.
tool gh from_conda gh=2.102.0
tool aws from_conda awscli=2.36.47
tool gcloud from_conda google-cloud-sdk=588.0.0
