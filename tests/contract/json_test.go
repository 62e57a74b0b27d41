package contract

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
	"github.com/mca/mca/framework/inspect"
)

// keywords are the fields whose values scripts compare against.
var keywords = []string{"event", "kind", "state", "severity", "applies"}

// addShape adds the type of each part of a JSON value, by its path.
func (f facts) addShape(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		f.add(path, "object")
		for key, field := range value {
			f.addShape(path+"."+key, field)
			if word, ok := field.(string); ok && slices.Contains(keywords, key) {
				f.add(path+"."+key, "can be", word)
			}
		}
	case []any:
		f.add(path, "list")
		for _, item := range value {
			f.addShape(path+"[]", item)
		}
	case string:
		f.add(path, "string")
	case float64:
		f.add(path, "number")
	case bool:
		f.add(path, "boolean")
	default:
		f.add(path, "null")
	}
}

func (f facts) addJSON(t *testing.T, label string, text []byte) {
	t.Helper()
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%s: %v in %q", label, err, text)
	}
	f.addShape(label+" $", value)
}

func execute(ctx context.Context, opts framework.Options, out io.Writer, line string) (status int) {
	root := &cobra.Command{Use: "app"}
	root.SetOut(out)
	root.SetErr(io.Discard)
	return cli.Mount(root, opts, components...).Execute(ctx, strings.Fields(line))
}

func TestJSONOfTheCommands(t *testing.T) {
	opts, save := newProgram(t)
	today := facts{}
	record := func(label, line string) {
		var out bytes.Buffer
		today.add(label, "exits with", strconv.Itoa(execute(t.Context(), opts, &out, line+" --json")))
		today.addJSON(t, label, out.Bytes())
	}
	record("params", "params")
	record("explain", "explain cache_lru_size")
	record("explain", "explain mode")
	record("components", "components")
	record("check", "check")
	save(badSettings)
	record("check (bad)", "check")
	today.add("bad usage exits with", strconv.Itoa(execute(t.Context(), opts, io.Discard, "explain")))
	hold(t, "json.txt", today)
}

func TestJSONOfWatch(t *testing.T) {
	opts, save := newProgram(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	printed, out := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer out.Close()
		execute(ctx, opts, out, "watch --json")
	}()
	defer func() { cancel(); printed.Close(); <-done }()

	today, lines := facts{}, json.NewDecoder(printed)
	await := func(events ...string) {
		for len(events) > 0 {
			var line map[string]any
			if err := lines.Decode(&line); err != nil {
				t.Fatalf("waiting for %v: %v", events, err)
			}
			event, _ := line["event"].(string)
			today.addShape(event+" $", line)
			events = slices.DeleteFunc(events, func(awaited string) bool { return awaited == event })
		}
	}
	await("ready")
	save(editedSettings)
	await("applied", "pending", "outranked")
	save(badSettings)
	await("rejected")
	hold(t, "watch.txt", today)
}

// A relay passes events to the handler and then says so, since a subscriber hears of a reload only after it returns.
type relay struct {
	*framework.Runtime
	heard chan struct{}
}

func (r relay) Subscribe(notify func(config.Event)) (cancel func()) {
	return r.Runtime.Subscribe(func(event config.Event) {
		notify(event)
		r.heard <- struct{}{}
	})
}

func TestRoutesOfTheInspectionHandler(t *testing.T) {
	opts, save := newProgram(t)
	rt, err := framework.Open(t.Context(), opts, components...)
	must(t, err)
	defer rt.Close(context.Background())
	heard := make(chan struct{}, 2)
	handler, relayed := inspect.Handler(rt), inspect.Handler(relay{rt, heard})
	save(editedSettings)
	must(t, rt.Reload(t.Context()))
	<-heard
	save(badSettings)
	if rt.Reload(t.Context()) == nil {
		t.Fatal("the bad settings were applied")
	}
	<-heard

	today := facts{}
	record := func(h http.Handler, method, query string) {
		answer, label := httptest.NewRecorder(), method+" /any/path/"+query
		h.ServeHTTP(answer, httptest.NewRequest(method, "/any/path/"+query, nil))
		media, _, _ := strings.Cut(answer.Header().Get("Content-Type"), ";")
		today.add(label, "gives", strconv.Itoa(answer.Code), media)
		// Older copies of mca --url know the handler by this header.
		today.add(label, "has Mca-Inspect:", strconv.Quote(answer.Header().Get("Mca-Inspect")))
		if media == "application/json" {
			today.addJSON(t, label, answer.Body.Bytes())
		}
	}
	for _, query := range []string{"", "?json=params", "?json=explain&name=port", "?json=explain&name=unknown", "?json=components", "?json=unknown"} {
		record(handler, http.MethodGet, query)
	}
	record(relayed, http.MethodGet, "?json=reloads")
	record(handler, http.MethodHead, "")
	record(handler, http.MethodPost, "")
	hold(t, "routes.txt", today)
}
