package mask

import "strconv"

// Reworded returns an error that wraps err, and has text in place of its words.
func Reworded(err error, text string) error {
	return &rewordedError{text, err}
}

type rewordedError struct {
	text  string
	cause error
}

func (e *rewordedError) Error() string { return e.text }
func (e *rewordedError) Unwrap() error { return e.cause }

// GoString keeps %#v from printing the cause.
func (e *rewordedError) GoString() string { return strconv.Quote(e.text) }
