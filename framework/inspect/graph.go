package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mca/mca/framework"
)

// A graph is a picture of the frameworks in rows, each above those that it needs.
type graph struct {
	Width, Height, BoxWidth int
	Boxes                   []*box
	Arrows                  []arrow
}

type box struct {
	Name, Selected string
	X, Y           int  // of the middle of its top edge
	HasOutage      bool // one of its components should be serving, and is not
	row            int
	needs          []dependency
	parents        []*box
}

type dependency struct {
	name   string
	active bool // a selected component has it
}

type arrow struct {
	From, To, Path string
	Active         bool
}

const (
	boxHeight   = 44
	rowHeight   = 76
	gap         = 14
	letterWidth = 8
	// mostLetters bounds a box's second line. The list beside the picture has it whole.
	mostLetters = 22
)

func boxOf(statuses []framework.Status) *box {
	b := &box{Name: statuses[0].Framework}
	var selected []string
	for _, status := range statuses {
		b.HasOutage = b.HasOutage || !status.Since.IsZero()
		if status.State == framework.Selected {
			selected = append(selected, strings.TrimPrefix(status.Name(), status.Framework+"/"))
		}
		for _, name := range slices.Concat(status.Needs, status.Uses) {
			i := slices.IndexFunc(b.needs, func(n dependency) bool { return n.name == name })
			if i < 0 {
				i, b.needs = len(b.needs), append(b.needs, dependency{name: name})
			}
			b.needs[i].active = b.needs[i].active || status.State == framework.Selected
		}
	}
	if b.Selected = cmp.Or(strings.Join(selected, " "), "(none)"); len(b.Selected) > mostLetters {
		b.Selected = b.Selected[:mostLetters-1] + "…"
	}
	return b
}

func layOut(frameworks [][]framework.Status) (g graph) {
	byName := map[string]*box{}
	for _, statuses := range frameworks {
		b := boxOf(statuses)
		byName[b.Name], g.Boxes = b, append(g.Boxes, b)
		g.BoxWidth = max(g.BoxWidth, letterWidth*max(len(b.Name), len(b.Selected))+2*gap)
	}
	for _, b := range g.Boxes {
		// A needed framework may have no components, and so no box.
		b.needs = slices.DeleteFunc(b.needs, func(n dependency) bool { return byName[n.name] == nil })
		for _, n := range b.needs {
			byName[n.name].parents = append(byName[n.name].parents, b)
		}
	}
	g.place()
	for _, from := range g.Boxes {
		for _, n := range from.needs {
			g.Arrows = append(g.Arrows, arrow{from.Name, n.name, g.route(from, byName[n.name]), n.active})
		}
	}
	return g
}

// route returns the path of an arrow. One that skips rows passes beside their boxes.
func (g *graph) route(from, to *box) string {
	x, y := from.X, from.Y+boxHeight
	path := fmt.Sprintf("M%d %d", x, y)
	curveTo := func(toX, toY int) { path += fmt.Sprintf("C%d %d %d %d %d %d", x, y+gap, toX, toY-gap, toX, toY) }
	for row := from.row + 1; row < to.row; row++ {
		lane, top := g.freeNear(x, row), row*rowHeight+1
		curveTo(lane, top)
		x, y = lane, top+boxHeight
		path += fmt.Sprintf("V%d", y)
		g.Width = max(g.Width, x+gap)
	}
	curveTo(to.X, to.Y-2)
	return path
}

// freeNear returns x if a row has no box there, and else the nearer side of that box.
func (g *graph) freeNear(x, row int) int {
	reach := (g.BoxWidth + gap) / 2
	for _, b := range g.Boxes {
		switch {
		case b.row != row || x <= b.X-reach || x >= b.X+reach:
		case x < b.X && b.X > reach:
			return b.X - reach
		default:
			return b.X + reach
		}
	}
	return x
}

// place gives each box the row below its lowest dependent, and keeps it near the first of those.
func (g *graph) place() {
	// The frameworks have no cycle, so this ends.
	for moved := true; moved; {
		moved = false
		for _, b := range g.Boxes {
			for _, parent := range b.parents {
				if b.row <= parent.row {
					b.row, moved = parent.row+1, true
				}
			}
		}
	}
	wanted := func(b *box) int {
		if len(b.parents) == 0 {
			return -len(b.needs)
		}
		return b.parents[0].X
	}
	for row := 0; ; row++ {
		boxes := slices.DeleteFunc(slices.Clone(g.Boxes), func(b *box) bool { return b.row != row })
		if len(boxes) == 0 {
			return
		}
		slices.SortStableFunc(boxes, func(a, b *box) int { return cmp.Compare(wanted(a), wanted(b)) })
		free := g.BoxWidth/2 + 1
		for _, b := range boxes {
			b.X, b.Y = max(free, wanted(b)), row*rowHeight+1
			free = b.X + g.BoxWidth + gap
			g.Width, g.Height = max(g.Width, b.X+g.BoxWidth/2+1), b.Y+boxHeight+1
		}
	}
}

// Left returns how far a box's left edge lies from its middle.
func (g graph) Left() int { return -g.BoxWidth / 2 }
