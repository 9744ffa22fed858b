# Package managers and build tools for the lived-in home. Go, Java and Ruby are the system's, and Node.js is in agents.sh.
tool pnpm from_npm pnpm@10.33.0
tool yarn from_npm yarn@1.22.22
tool yarn-berry from_npm @yarnpkg/cli-dist@4.19.0
tool playwright from_npm playwright-core@1.66.1
tool mise from_conda --no-deps mise=2026.4.3
tool maven from_conda --no-deps maven=3.9.16
tool gradle from_conda --no-deps gradle=9.3.1
tool bun from_npm bun@1.5.0
tool rust from_conda --no-deps rust=1.96.0 rust-std-x86_64-unknown-linux-gnu=1.96.0
