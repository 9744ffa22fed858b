tool node from_conda nodejs=24.16.0
tool gemini from_npm @google/gemini-cli@0.72.0
tool claude from_npm @anthropic-ai/claude-code@2.1.358
tool codex from_npm @openai/codex@0.177.3
tool opencode from_npm opencode-ai@1.19.5
tool pi from_npm @earendil-works/pi-coding-agent@1.10.0
tool sandbox-runtime from_npm @anthropic-ai/sandbox-runtime@0.0.84
