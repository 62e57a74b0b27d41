package job

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

func inJobOfOne(t *testing.T, body func(j *Job)) {
	t.Helper()
	opts := framework.Options{Sources: []config.Source{config.Values(map[string]string{"shmalloc_use_hugepages": "0"})}}
	err := RunInProcess(t.Context(), 1, opts, func(_ context.Context, j *Job) error {
		body(j)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func arrayOf[T any](t *testing.T, j *Job, values ...T) *Array[T] {
	t.Helper()
	a, err := Alloc[T](t.Context(), j, len(values))
	if err == nil {
		err = a.Put(0, 0, values)
	}
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func wantElements[T comparable](t *testing.T, a *Array[T], want ...T) {
	t.Helper()
	if got, err := a.Local(); err != nil || !slices.Equal(got, want) {
		t.Errorf("the array holds %v (%v), want %v", got, err, want)
	}
}

// savedArrays returns the arrays {1, 2, 0} of int64 and {3} of int32, followed by the word "state".
func savedArrays(t *testing.T) []byte {
	var saved bytes.Buffer
	inJobOfOne(t, func(j *Job) {
		grown, freed := arrayOf[int64](t, j, 1, 2), arrayOf[byte](t, j, 9)
		arrayOf[int32](t, j, 3)
		_, err := grown.Realloc(t.Context(), 3)
		if err := errors.Join(err, freed.Free(t.Context()), j.heap.SaveArrays(&saved)); err != nil {
			t.Fatal(err)
		}
	})
	return append(saved.Bytes(), "state"...)
}

func TestArraysAreRestoredInTheOrderOfAllocation(t *testing.T) {
	saved := bytes.NewBuffer(savedArrays(t))
	inJobOfOne(t, func(j *Job) {
		first, second := arrayOf[int64](t, j, 7, 7, 7), arrayOf[int32](t, j, 7)
		if err := j.heap.RestoreArrays(saved); err != nil || saved.String() != "state" {
			t.Errorf("got %v, with %q left to read", err, saved)
		}
		wantElements(t, first, 1, 2, 0)
		wantElements(t, second, 3)
	})
}

func TestOtherArraysThanTheSavedOnesAreRefused(t *testing.T) {
	for words, allocateRest := range map[string]func(j *Job){
		"array 2 of 2 was saved as [1]int32, and has not been allocated": func(*Job) {},
		"array 2 was saved as [1]int32, and is [2]int32":                 func(j *Job) { arrayOf[int32](t, j, 0, 0) },
		"array 2 was saved as [1]int32, and is [1]float32":               func(j *Job) { arrayOf[float32](t, j, 0) },
		"array 3 of 3 is [0]bool, and was not saved":                     func(j *Job) { arrayOf[int32](t, j, 0); arrayOf[bool](t, j) },
	} {
		saved := bytes.NewBuffer(savedArrays(t))
		inJobOfOne(t, func(j *Job) {
			first := arrayOf[int64](t, j, 7, 7, 7)
			allocateRest(j)
			err := j.heap.RestoreArrays(saved)
			if !errors.Is(err, ErrArraysDiffer) || !strings.Contains(err.Error(), words) || saved.String() != "state" {
				t.Errorf("got %v, with %q left to read; want %q", err, saved, words)
			}
			wantElements(t, first, 7, 7, 7)
		})
	}
}

func TestSavedArraysThatAreCutShortAreAnError(t *testing.T) {
	saved := savedArrays(t)
	inJobOfOne(t, func(j *Job) {
		arrayOf[int64](t, j, 0, 0, 0)
		arrayOf[int32](t, j, 0)
		for size := range len(saved) - len("state") {
			if err := j.heap.RestoreArrays(bytes.NewReader(saved[:size])); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%d bytes gave %v", size, err)
			}
		}
	})
}
