# `make dist URL=...` writes the same formula with a stable version.
class AgentSandbox < Formula
  desc "Kernel-enforced jail for AI coding agents and other untrusted commands"
  license "MIT"
  head "file://#{File.expand_path("..", __dir__)}", using: :git, branch: "main"

  depends_on "pkgconf" => :build
  depends_on "bubblewrap"
  depends_on "curl"
  depends_on "inih"
  depends_on "jansson"
  depends_on "libmnl"
  depends_on "libseccomp"
  depends_on "openssl@3"
  depends_on :linux

  def install
    libraries = %w[curl inih jansson libmnl libseccomp openssl@3].map { |name| Formula[name].opt_lib }
    # Otherwise LD_LIBRARY_PATH, which may lead into a project, could replace the C library.
    libraries << (HOMEBREW_PREFIX/"lib/ld.so").realpath.dirname
    system "make", "install", "PREFIX=#{prefix}", "SYSTEM_LIBDIRS=#{libraries.join(":")}"
  end

  test do
    (testpath/"project").mkpath
    (testpath/"private").write "canary"
    jail = "#{bin}/agent-sandbox --quiet --project-dir #{testpath}/project"
    system bin/"agent-sandbox-ctl", "doctor"
    system "#{jail} touch made"
    assert_path_exists testpath/"project/made"
    assert_equal "canary", shell_output("cat #{testpath}/private")
    refute_match "canary", shell_output("#{jail} cat #{testpath}/private 2>&1", 1)
  end
end
