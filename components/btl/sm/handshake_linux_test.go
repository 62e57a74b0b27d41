package sm

import (
	"encoding/json"
	"net"
	"strings"
	"testing"

	"github.com/mca/mca/components/btl/btltest"
)

func TestARankOfAnotherJobIsRefused(t *testing.T) {
	ours := btltest.Ranks(t, make([]map[string]string, 2), Component)
	theirs := btltest.Ranks(t, make([]map[string]string, 2), Component)
	if _, err := theirs[0].Dial(t.Context(), 1, ours[1].Address); err == nil {
		t.Error("it got a link")
	}
	ours[0].Connect(ours[1])
}

func TestDialGivesUpOnARankThatDoesNotAccept(t *testing.T) {
	impatient := map[string]string{"btl_sm_connect_timeout": "10ms"}
	ranks := btltest.Ranks(t, []map[string]string{impatient, nil}, Component)
	var at address
	must(t, json.Unmarshal(ranks[1].Address, &at))
	at.Socket += "-deaf"
	listener, err := net.Listen("unixpacket", at.Socket)
	must(t, err)
	defer listener.Close()
	published, err := json.Marshal(at)
	must(t, err)
	if _, err := ranks[0].Dial(t.Context(), 1, published); err == nil || !strings.Contains(err.Error(), "btl_sm_connect_timeout") {
		t.Errorf("got %v", err)
	}
}
