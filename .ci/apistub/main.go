// Apistub prints the API of the named packages as Go source without bodies, a "-- path --" line
// before each package. Unlike export data, that holds no paths and any later Go can read it.
package main

import (
	"fmt"
	"go/format"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: apistub MODULE PACKAGE...")
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func run(module string, paths []string) error {
	compiled, err := compile(paths)
	if err != nil {
		return err
	}
	api := &surface{module: module, stubs: map[string]*stub{}}
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		if err != nil {
			return err
		}
		api.stubOf(pkg)
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				api.declare(pkg.Scope().Lookup(name))
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(api.stubs)) {
		source, err := format.Source([]byte(api.stubs[path].source()))
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		fmt.Printf("-- .%s --\n%s", strings.TrimPrefix(path, module), source)
	}
	return nil
}

func compile(paths []string) (types.Importer, error) {
	list := exec.Command("go", append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...)
	list.Stderr = os.Stderr
	out, err := list.Output()
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) }), nil
}
