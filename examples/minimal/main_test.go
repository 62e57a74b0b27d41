package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestSettingsChooseAndTuneTheGreeter(t *testing.T) {
	for _, tc := range []struct{ greeter, marks, want string }{
		{"", "3", "Hello, world.\n"},
		{"loud", "3", "HELLO, WORLD!!!\n"},
		{"^plain", "1", "HELLO, WORLD!\n"},
	} {
		t.Setenv("OMPI_MCA_greeter", tc.greeter)
		t.Setenv("OMPI_MCA_greeter_loud_marks", tc.marks)
		if got := outputOfMain(t); got != tc.want {
			t.Errorf("greeter %q with %s marks says %q, want %q", tc.greeter, tc.marks, got, tc.want)
		}
	}
}

func outputOfMain(t *testing.T) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = file
	main()
	output, err := os.ReadFile(file.Name())
	if err != nil {
		t.Fatal(err)
	}
	return string(output)
}
