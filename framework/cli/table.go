package cli

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/mca/mca/framework/cli/internal/screen"
)

const (
	pageWidth = 100
	gutter    = 2
)

// A cell's text is already escaped.
type cell struct {
	text string
	tone screen.Colour
}

// A row of a table may have a note, which is indented below it.
type row struct {
	cells []cell
	note  string
}

func heading(titles ...string) row {
	var r row
	for _, title := range titles {
		r.cells = append(r.cells, cell{title, screen.Bold})
	}
	return r
}

// table lays rows out in columns that fit the page. Text that does not fit is wrapped, never cut.
func (p *page) table(rows []row) {
	const noteIndent = "    "
	widths := columnWidths(rows)
	for _, r := range rows {
		wrapped, height := make([][]string, len(r.cells)), 0
		for i, c := range r.cells {
			wrapped[i] = wrap(c.text, widths[i])
			height = max(height, len(wrapped[i]))
		}
		for n := range height {
			var line string
			for i, lines := range wrapped {
				var text string
				if n < len(lines) {
					text = lines[n]
				}
				line += p.Paint(r.cells[i].tone, text) + strings.Repeat(" ", widths[i]+gutter-columns(text))
			}
			p.Line(strings.TrimRight(line, " "))
		}
		for _, line := range wrap(r.note, pageWidth-len(noteIndent)) {
			p.Line(noteIndent + p.Paint(screen.Faint, line))
		}
	}
}

// columnWidths narrows the widest columns until all fit. The first holds names, which people
// search for and copy, so it keeps its width even if the page then overflows.
func columnWidths(rows []row) []int {
	const narrowest = 12
	widths := make([]int, len(rows[0].cells))
	for _, r := range rows {
		widths[0] = max(widths[0], columns(r.cells[0].text))
		for i := 1; i < len(widths); i++ {
			widths[i] = max(widths[i], min(columns(r.cells[i].text), pageWidth))
		}
	}
	total := gutter * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}
	for rest := widths[1:]; total > pageWidth && slices.Max(rest) > narrowest; total-- {
		rest[slices.Index(rest, slices.Max(rest))]--
	}
	return widths
}

// wrap breaks text into lines of at most limit columns: after a blank, comma or slash if it can.
func wrap(text string, limit int) []string {
	var lines []string
	for text != "" {
		end, used, blank, mark := len(text), 0, 0, 0
		for i, r := range text {
			if r == ' ' {
				blank = i
			}
			if used += runeColumns(r); used > limit && i > 0 {
				end = cmp.Or(blank, mark, i)
				break
			}
			if r == ',' || r == '/' && i > 0 {
				mark = i + 1
			}
		}
		lines, text = append(lines, text[:end]), strings.TrimPrefix(text[end:], " ")
	}
	return lines
}

func columns(text string) int {
	n := 0
	for _, r := range text {
		n += runeColumns(r)
	}
	return n
}

func runeColumns(r rune) int {
	if unicode.Is(unicode.Mn, r) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}
