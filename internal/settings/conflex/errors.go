package conflex

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The messages are fixed, since any part of a broken line could be a secret.
var (
	errNUL        = errors.New("NUL bytes, as in UTF-16 without a byte order mark; save the file as UTF-8")
	errEncoding   = errors.New("bytes that are not UTF-8; save the file as UTF-8")
	errLoneCR     = errors.New("a carriage return (CR) without a line feed; end lines with LF or CRLF")
	errInvisible  = errors.New("a non-breaking space or other invisible character; use plain spaces")
	errCurly      = errors.New(`curly quotes; use straight ones (") or none`)
	errDash       = errors.New("a typographic dash; write --mca or -x with plain hyphens")
	ErrOpenBlock  = errors.New("the comment that /* opens here is never closed; end it with */")
	errSection    = errors.New("this syntax has no [sections]; write full names, as in name = value, or use a .toml file")
	errSemicolon  = errors.New("a semicolon does not start a comment; use #")
	errColon      = errors.New("a colon does not set a value; write name = value")
	errShell      = errors.New("export is shell syntax; write name = value, without export and OMPI_MCA_")
	errName       = errors.New("expected a name of letters, digits, _, - and ., as in name = value")
	errNoEquals   = errors.New("expected = after the name; write name = value")
	errOption     = errors.New("expected --mca name value, -x NAME, -x NAME=value or a comment; quote a value that has blanks")
	errMCA        = errors.New("--mca takes a name and a value, with blanks and no = between them; write \"\" for an empty value")
	errExport     = errors.New("-x takes NAME or NAME=value; write \"\" for an empty value")
	errOpenQuote  = errors.New("the value's opening quote is not closed on its line")
	errAfterQuote = errors.New("text after the closing quote; put the whole value in one pair of quotes, of a kind that it does not contain")
	errAmbiguous  = errors.New("unclear whether #, // or /* starts a comment here; quote the value, or put blanks around the marker")
	errValueBlock = errors.New("a /* comment after a value must end with */ at the end of that line; quote the value if /* is part of it")
	errUnwritable = errors.New("cannot write a value that has a line end or NUL, or that needs quotes and contains both kinds")
)

// checkLine refuses a line whose bytes hide where lines end.
func checkLine(line string) error {
	switch {
	case strings.Contains(line, "\x00"):
		return errNUL
	case strings.Contains(strings.TrimRight(line, padding), "\r"):
		return errLoneCR
	}
	return nil
}

// unexpected explains the first character of text if an editor is its likely
// source, and otherwise returns fallback.
func unexpected(text string, fallback error) error {
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case size == 0:
		return fallback
	case r == utf8.RuneError && size == 1:
		return errEncoding
	case invisible(r):
		return errInvisible
	case curly(r):
		return errCurly
	case r >= utf8.RuneSelf && unicode.Is(unicode.Dash, r):
		return errDash
	}
	return fallback
}

func invisible(r rune) bool {
	return r >= utf8.RuneSelf && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r))
}

func curly(r rune) bool { return '‘' <= r && r <= '‟' }
