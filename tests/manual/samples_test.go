package manual

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var goSample = regexp.MustCompile("(?s)```go\n(.*?)```")

// words returns code with single spaces between its words, since gofmt aligns it by its surroundings.
func words(code string) string { return " " + strings.Join(strings.Fields(code), " ") + " " }

// compiledFiles returns the words of every Go file that the project's builds and tests compile.
func compiledFiles(t *testing.T) []string {
	var files []string
	err := filepath.WalkDir(checkout, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata" || entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case strings.HasSuffix(path, ".go"):
			files = append(files, words(read(t, path)))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// A sample may leave out lines between its paragraphs, such as the head of the function that holds them.
func TestEveryGoSampleIsCompiled(t *testing.T) {
	t.Parallel()
	files := compiledFiles(t)
	for _, page := range pages() {
		for _, match := range goSample.FindAllStringSubmatch(read(t, filepath.Join(checkout, page)), -1) {
			holders := slices.Clone(files)
			for paragraph := range strings.SplitSeq(match[1], "\n\n") {
				wanted := words(paragraph)
				holders = slices.DeleteFunc(holders, func(file string) bool { return !strings.Contains(file, wanted) })
				if len(holders) == 0 {
					t.Errorf("%s: no Go file has this sample, up to the paragraph\n%s", page, paragraph)
					break
				}
			}
		}
	}
}
