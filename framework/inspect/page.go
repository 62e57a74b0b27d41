package inspect

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed search.js
	searchScript string
	//go:embed follow.js
	followScript string
)

func script() string { return "'use strict';\n" + searchScript + followScript }

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"style":   func() template.CSS { return template.CSS(style) },
		"script":  func() template.JS { return template.JS(script()) },
		"clock":   func(t time.Time) string { return t.Format("Jan 2 15:04:05 MST") },
		"visible": visible,
	}).Parse(markup))
})

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// policy lets nothing run but the page's own script, whatever a value holds.
var policy = sync.OnceValue(func() string {
	return fmt.Sprintf("default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'",
		digest([]byte(style)), digest([]byte(script())))
})

// page is what the template shows.
type page struct {
	Program    string
	Health     framework.HealthState // empty for a store
	Reloads    reloads
	Frameworks [][]framework.Status
	Graph      graph
	Rows       []row
	Pending    []row
	Files      []config.FileStatus
}

// servePage renders the whole page. Its script asks for it again each second, and the tag spares
// sending and redrawing one that has not changed.
func (h *handler) servePage(w http.ResponseWriter, r *http.Request) {
	snapshot := h.subject.Snapshot()
	p := page{Reloads: h.reloads(), Frameworks: byFramework(h.components()), Rows: rowsOf(snapshot), Files: snapshot.Files()}
	if len(os.Args) > 0 {
		p.Program = filepath.Base(os.Args[0])
	}
	if rt, ok := h.subject.(interface{ Health() framework.Health }); ok {
		p.Health = rt.Health().State
	}
	p.Graph = layOut(p.Frameworks)
	p.Pending = slices.DeleteFunc(slices.Clone(p.Rows), func(r row) bool { return r.Pending == nil })
	var body bytes.Buffer
	if err := pageTemplate().Execute(&body, p); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy())
	w.Header().Set("Etag", strconv.Quote(digest(body.Bytes())))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body.Bytes()))
}

// byFramework cuts statuses, which come sorted, into one list for each framework.
func byFramework(statuses []framework.Status) (groups [][]framework.Status) {
	for i, status := range statuses {
		if i == 0 || status.Framework != statuses[i-1].Framework {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], status)
	}
	return groups
}

// visible spells out the characters that a browser would hide, or let reorder the text around them.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
