package pmi

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mca/mca/components/rte/internal/identity"
)

const greeting = "cmd=response_to_init\ncmd=maxes vallen_max=64\ncmd=my_kvsname kvsname=job\n"

// against makes one exchange as rank 0 of 2, with a launcher that answers each request with the
// next of replies. After the last it calls exhausted, or else hangs up.
func against(ctx context.Context, replies string, exhausted func()) (all [][]byte, requests []string, err error) {
	ours, theirs := net.Pipe()
	var launcher sync.WaitGroup
	launcher.Go(func() {
		defer theirs.Close()
		for lines := bufio.NewScanner(theirs); lines.Scan(); {
			requests = append(requests, lines.Text())
			reply, rest, more := strings.Cut(replies, "\n")
			replies = rest
			if more {
				_, _ = io.WriteString(theirs, reply+"\n")
			} else if exhausted == nil {
				return
			} else {
				exhausted()
			}
		}
	})
	line, err := dial(ctx, ours, identity.Place{Size: 2}, time.Minute, func() {})
	if err == nil {
		all, err = line.Exchange(ctx, nil)
		err = errors.Join(err, line.Close(ctx))
	}
	launcher.Wait()
	return all, requests, err
}

const upToGet = greeting + "cmd=barrier_out\n"

func TestExchangeThenFinalize(t *testing.T) {
	all, requests, err := against(t.Context(), upToGet+"value=aGk. extra=1 cmd=get_result\ncmd=put_result\ncmd=barrier_out\ncmd=finalize_ack\n", nil)
	if err != nil || string(all[1]) != "hi" || requests[len(requests)-1] != "cmd=finalize" {
		t.Errorf("got %q, %q, %v", all, requests, err)
	}
}

func TestFaultyLauncher(t *testing.T) {
	for replies, want := range map[string]string{
		"":                                      "give each program an srun of its own",
		greeting:                                "the launcher has ended",
		"hello\n":                               "malformed",
		"cmd=maxes\n":                           `answered PMI init with "maxes"`,
		"cmd=response_to_init rc=-1\n":          "refused PMI init",
		strings.Replace(greeting, "64", "0", 1): "vallen_max",
		upToGet + "cmd=get_result rc=1 value=dummy\n": "what rank 1 gave",
		upToGet + "cmd=get_result value=aGk\n":        "cut a value",
	} {
		if _, _, err := against(t.Context(), replies, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", replies, err, want)
		}
	}
}

func TestContextEndsTheBarrier(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, requests, err := against(ctx, greeting, cancel)
	if !errors.Is(err, context.Canceled) || requests[len(requests)-1] != "cmd=barrier_in" {
		t.Errorf("got %q, %v", requests, err)
	}
}

func TestTableOfAlikeValuesIsSmall(t *testing.T) {
	values := slices.Repeat([][]byte{[]byte(`{"Value":["none","ob1","r2"]}`), {}}, 128)
	table := pack(values)
	if got, err := unpack(table, len(values)); err != nil || !slices.EqualFunc(got, values, bytes.Equal) || len(table) > 200 {
		t.Errorf("%d bytes gave %q, %v", len(table), got, err)
	}
	if _, err := unpack(table, len(values)+1); err == nil {
		t.Error("a table with too few ranks passed")
	}
}
