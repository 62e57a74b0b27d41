package install

import (
	"flag"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/mca/mca/tests/need"
)

var slow = flag.Bool("install", os.Getenv("CI") == "true", "install from a git URL, which compiles the module twice")

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// publish commits the checkout's files, but for the ignored ones, to a new repository.
// It returns that, and the short form of the commit.
func publish(t *testing.T) (repository, commit string) {
	repository = t.TempDir()
	// A fixed date keeps the version of unchanged files, and with it the build cache.
	const date = "2026-01-01T00:00:00Z"
	git := shell{t, checkout, []string{
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_DATE=" + date, "GIT_COMMITTER_DATE=" + date,
		"GIT_DIR=" + repository, "GIT_INDEX_FILE=" + filepath.Join(repository, "index"),
	}}
	git.run("git", "init", "--bare", "--initial-branch=main")
	git = git.in(checkout, "GIT_WORK_TREE="+checkout)
	git.run("git", "add", ".")
	git.run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "--message=Publish")
	return repository, git.run("git", "rev-parse", "--short=12", "HEAD")
}

// newUser returns a shell outside the checkout, with an empty module cache. It takes our module
// from the repository and all others from the real cache, and so uses no network.
func newUser(t *testing.T, repository string) shell {
	here := shell{t: t, folder: checkout}
	here.run("go", "mod", "download")
	user := shell{t, t.TempDir(), []string{
		"REPOSITORY=" + fileURL(repository),
		"GIT_CONFIG_GLOBAL=" + filepath.Join(t.TempDir(), "gitconfig"), "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file",
		"GOENV=off", "GOWORK=off", "GOTOOLCHAIN=local", "GOSUMDB=off", "GONOPROXY=", "CGO_ENABLED=0",
		"GOPROXY=" + fileURL(filepath.Join(here.run("go", "env", "GOMODCACHE"), "cache", "download")),
		"GOMODCACHE=" + t.TempDir(),
		"GOCACHE=" + here.run("go", "env", "GOCACHE"),
		// Without -trimpath the build cache would go by the temporary folder's name, and never hit.
		"GOFLAGS=" + here.run("go", "env", "GOFLAGS") + " -trimpath -modcacherw",
	}}
	private := user.run(need.Program(t, "sh"), "-ec", fromReadme(t, "```sh\n(export GOPRIVATE[^`]*)```")+"echo $GOPRIVATE")
	return user.in(user.folder, "GOPRIVATE="+private)
}

func TestInstallFromAGitURL(t *testing.T) {
	if !*slow {
		t.Skip("slow with a cold build cache; give -install, or set CI=true")
	}
	need.Program(t, "git")
	repository, commit := publish(t)
	user := newUser(t, repository)

	t.Run("go install", func(t *testing.T) {
		bin := t.TempDir()
		shell{t, user.folder, user.env}.in(user.folder, "GOBIN="+bin).run("sh", "-c", fromReadme(t, "`(go install \\S+@latest)`"))
		wantWorkingTool(t, bin, commit)
	})
	t.Run("go get", func(t *testing.T) {
		project := shell{t, t.TempDir(), user.env}
		must(t, os.WriteFile(filepath.Join(project.folder, "main.go"), []byte(fromReadme(t, "(?s)```go\n(.*?)```")), 0o600))
		project.run("go", "mod", "init", "example.com/hello")
		project.run("sh", "-c", fromReadme(t, "`(go get \\S+@latest)`"))
		for greeter, want := range map[string]string{"": "Hello, world.", "loud": "HELLO, WORLD!!!"} {
			if got := project.in(project.folder, "OMPI_MCA_greeter="+greeter).run("go", "run", "."); got != want {
				t.Errorf("greeter %q says %q, want %q", greeter, got, want)
			}
		}
	})
	t.Run("a copied binary", func(t *testing.T) {
		clone, elsewhere := shell{t, t.TempDir(), user.env}, t.TempDir()
		clone.run("git", "clone", fileURL(repository), ".")
		clone.run("go", "build", "-buildvcs=true", "./cmd/mca") // whatever GOFLAGS says here
		binary, err := os.ReadFile(filepath.Join(clone.folder, toolName()))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(elsewhere, toolName()), binary, 0o700))
		must(t, os.RemoveAll(clone.folder))
		wantWorkingTool(t, elsewhere, commit)
	})
}

func toolName() string {
	if runtime.GOOS == "windows" {
		return "mca.exe"
	}
	return "mca"
}

// fromReadme returns the group of the pattern's first match.
func fromReadme(t *testing.T, pattern string) string {
	readme, err := os.ReadFile(filepath.Join(checkout, "README.md"))
	must(t, err)
	match := regexp.MustCompile(pattern).FindSubmatch(readme)
	if match == nil {
		t.Fatalf("README.md has nothing like %q", pattern)
	}
	return string(match[1])
}

// wantWorkingTool runs the tool in a new folder, with neither Go nor git on its path.
func wantWorkingTool(t *testing.T, bin, commit string) {
	t.Helper()
	home := t.TempDir()
	user := shell{t, t.TempDir(), []string{"PATH=" + bin, "HOME=" + home, "XDG_CONFIG_HOME=" + home}}
	want := func(text string, args ...string) {
		t.Helper()
		if got := user.run(filepath.Join(bin, toolName()), args...); !strings.Contains(got, text) {
			t.Errorf("mca %s: want %q in %q", strings.Join(args, " "), text, got)
		}
	}
	want(commit, "--version")
	want("go1.", "--version")
	want("256", "get", "rcache_rb_mru_len")
	want("selected", "components", "rte")
	must(t, os.WriteFile(filepath.Join(user.folder, "mca-params.toml"), []byte("[rcache.rb]\nmru_len = 77\n"), 0o600))
	want("77", "get", "rcache_rb_mru_len")
	want("mca-params.toml:2", "explain", "rcache_rb_mru_len")
	if runtime.GOOS == "linux" {
		want("77\n77", "run", "-n", "2", "mca", "get", "rcache_rb_mru_len")
	}
}
