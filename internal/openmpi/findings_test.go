package openmpi

import (
	"strings"
	"testing"
)

func TestCorrectSettingsDrawNoFinding(t *testing.T) {
	c := catalogOf(t, inventedDump(t))
	for _, s := range []site{
		{user: "btl = self,vader\n# c\n// c\n/* c\n*/\nopal_btl_tcp_eager_limit = 32KiB\n--mca pml \"ob1\" -x A # c\nbtl_tcp_use_nagle = 1"},
		{user: "btl_tcp_eager_limit = 64k # numbers survive a comment\nbtl_tcp_use_nagle = 1\r\n"},
		{user: "btl_tcp_bandwidth_eth0 = 10\nopal_common_ucx_tls = any\nasync_mpi_init = 1\nmemheap = buddy\n"},
		{user: "btl_sm_eager_limit = 8k\nbtl_vader_eager_limit = 8k\n"},
		{system: "pml = ^ucx\n", variables: "pml=ucx|btl=^self"},
		{system: "btl_tcp_links = 2\n", user: "btl_tcp_links = 3\n", variables: "btl_tcp_links=4", toml: "btl.tcp.links = 5"},
		{override: "btl_tcp_links = 1\n", variables: "btl_tcp_links=2|mca_base_suppress_override_warning=1"},
		{variables: "plm_slurm_args=x|PRTE_MCA_plm_slurm_args=x"},
		{variables: "OMPI_COMM_WORLD_RANK=0|num_procs=2|OMPI_MCA_PREFIXES=a|OMPI_MCA_SOURCE_btl=command"},
		{user: "coll_hcoll_enable = 0\nbtl = self,smcuda\ncoll = ^hcoll\n", allow: "coll_hcoll_*|btl_smcuda"},
		{toml: "[BTL]\nexclude = ['vader']\ntcp.eager_limit = '1.5 MiB'\ntcp.use_nagle = true"},
		{flags: "pml=ob1|pml=ob1"},
		{user: "opal_base_help_aggregate = 0\nevent_base_verbose = 1\n"},
	} {
		expect(t, s, c.Load(t.Context(), s.options(t)).Problems)
	}
}

func TestFindings(t *testing.T) {
	c := catalogOf(t, inventedDump(t))
	for s, want := range map[site]string{
		// Names.
		{user: "btl_tcp_eagerlimit = 1\n"}:                  "warning: did you mean btl_tcp_eager_limit?",
		{user: "BTL = tcp,self\n"}:                          "warning: the letter case matters; write btl = tcp,self",
		{user: "OMPI_MCA_pml = ob1\n"}:                      "warning: before a variable; write pml = ob1",
		{user: "BTL_TCP_USE_NAGLE = on\n"}:                  "warning: write btl_tcp_use_nagle = 1",
		{user: "btl_exclude = tcp\n"}:                       "warning: write btl = ^tcp",
		{user: "coll_hcoll_enable = 0\n"}:                   "warning: has no coll component hcoll",
		{variables: "Ompi_mca_pml=ob1"}:                     "warning: the prefix must be in capitals; write OMPI_MCA_pml",
		{variables: "opal_leave_pinned=1"}:                  "warning: deprecated; write OMPI_MCA_mpi_leave_pinned=1",
		{user: "btl_openib_if_include = mlx5\n"}:            "warning: version 5 removed btl_openib_if_include",
		{user: "plm_rsh_agent = ssh -q\n"}:                  "warning: set PRTE_MCA_plm_ssh_agent='ssh -q'",
		{user: "plm = rsh\n"}:                               "warning: set PRTE_MCA_plm=ssh",
		{toml: "plm_rsh_agent = 'a'\norte_rsh_agent = 'b'"}: "error: it contradicts\nwarning: passed on\nwarning: passed on",
		{toml: "gds = 'a'", variables: "PMIX_MCA_gds=b"}:    "warning: not passed on, since that is set already",
		{user: "gds = hash\n"}:                              "warning: set PMIX_MCA_gds=hash",
		{user: "orte_abort_timeout = 1\n"}:                  "warning: no known successor",
		{toml: "[btl.tcp]\nlink = 1"}:                       "warning: did you mean btl_tcp_links?",
		{user: "btl_tcp_bandwidth_eth0 = fast\n"}:           "error: reads it as 0",

		// Values.
		{user: "btl_tcp_eager_limit = 1.5m\n"}:          "error: reads it as 1; write btl_tcp_eager_limit = 1572864",
		{variables: "btl_tcp_use_nagle=true"}:           "error: reads it as 0; write OMPI_MCA_btl_tcp_use_nagle=1",
		{flags: "pml_ob1_use_all_rdma=on"}:              "error: runs with its default, false; write --mca pml_ob1_use_all_rdma true",
		{user: "coll_tuned_bcast_algorithm = chian\n"}:  "error: did you mean chain?",
		{user: "pml_base_verbose = 400\n"}:              "warning: so Open MPI uses max",
		{user: "pml_base_verbose = DEBUG\n"}:            "error: cannot open the pml framework; write pml_base_verbose = debug",
		{user: "btl_tcp_links = 010\n"}:                 "warning: octal, so Open MPI uses 8; write btl_tcp_links = 10",
		{user: "mpi_ft_period =\n"}:                     "error: crashes",
		{user: "pml_ob1_allocator = \"basic\"\n"}:       "error: keeps the quotes as part of the value; write pml_ob1_allocator = basic",
		{user: "btl_tcp_if_include = eth0\r\n"}:         "error: not CRLF",
		{user: "btl_tcp_eager_limit = 79\n"}:            "error: below 80 bytes",
		{toml: "btl_tcp_links = 'many'"}:                "error: write a whole number",
		{toml: "btl_tcp_links = '010'"}:                 "error: write 10 for decimal or 0o10 for octal",
		{toml: `pml_ob1_allocator = "a\u0000"`}:         "error: has a NUL",
		{user: "btl = ^tcp\nbtl_tcp_use_nagle = yes\n"}: "warning: harmless while tcp is not selected",

		// Lines.
		{user: "/* a\npml = ob1\n"}:                            "error: ignores the rest of the file",
		{user: "; pml = ob1\n"}:                                `error: and then applies pml = "ob1"`,
		{user: "# pml = ob1"}:                                  "error: add one at the end of the file",
		{user: "# the end"}:                                    "warning: a last line without a line end",
		{user: "\ufeffpml = ob1\n"}:                            "warning: the byte order mark",
		{user: "\r\n\r\n"}:                                     "warning: the carriage return",
		{user: "export OMPI_MCA_pml=ob1\n"}:                    "error: sets nothing: write pml = ob1",
		{user: "--mca pml_ob1_allocator 'a b'\n"}:              "error: a blank follows; write pml_ob1_allocator = a b\nwarning: parse error",
		{user: "[btl]\n"}:                                      "error: no [sections]",
		{user: "\xff\xfep\x00=\x001\x00"}:                      "error: UTF-16\nwarning: unknown setting p",
		{user: `--mca pml_ob1_allocator "a" --mca pml "ob1" `}: "error: write --mca pml ob1 on a line of its own\nerror: write --mca pml_ob1_allocator a",

		// Rank.
		{user: "pml = ucx\npml = ob1\n"}:                                          "warning: line 2 sets it again",
		{system: "btl_tcp_links = x\n", variables: "btl_tcp_links=1"}:             "warning: harmless while OMPI_MCA_btl_tcp_links outranks it",
		{system: "btl_vader_eager_limit = 1k\n", flags: "btl_sm_eager_limit=2k"}:  "error: use btl_sm_eager_limit in both places",
		{user: "ompi_pml = ucx\n", variables: "pml=ob1"}:                          `error: the weaker ompi_pml = "ucx"`,
		{flags: "pml=ob1|pml=ucx"}:                                                "error: mpirun refuses to start",
		{override: "pml = ob1\n", toml: "pml = 'ucx'"}:                            "warning: the override file has",
		{override: "btl_vader_eager_limit = 1k\n"}:                                "warning: any user can outrank the override file",
		{toml: "btl_tcp_links = 1\nbtl.tcp.links = 2"}:                            "error: it contradicts",
		{toml: "[pml]\ninclude = ['ob1']\nexclude = ['cm']"}:                      "warning: the list to include wins",
		{toml: "btl = 'self'\n[btl.tcp]\nlinks = 1"}:                              "error: write include =",
		{variables: "mca_base_param_files=none"}:                                  "warning: and so also the site's",
		{variables: "OPAL_SYS_PARAMS_GIVEN=1"}:                                    "warning: OPAL_SYS_PARAMS_GIVEN turns off every file",
		{variables: "mca_base_param_files="}:                                      "error: crashes",
		{variables: "mca_base_param_files=a.conf:b.conf"}:                         "error: write OMPI_MCA_mca_base_param_files=a.conf,b.conf",
		{variables: "mca_base_param_files=a.conf"}:                                "warning: does not exist",
		{variables: "mca_param_files=~/.openmpi/mca-params.conf"}:                 "warning: rank below the usual ones",
		{variables: "mca_base_param_files=~/ours.toml"}:                           "error: cannot read TOML",
		{variables: "mca_base_param_file_prefix=a"}:                               "warning: does not load the files of -am",
		{variables: "mca_base_envar_file_prefix=a.tune"}:                          "error: reads none of these tune files",
		{user: "mca_base_param_files = a.conf\n"}:                                 "warning: no effect in a file",
		{system: "btl_tcp_if_exclude = lo\n", toml: "btl_tcp_if_include = 'ib0'"}: "error: drop btl/tcp",

		// Lists.
		{user: "btl = self,tpc\n"}:                     "error: write btl = self,tcp",
		{toml: "btl.include = ['self', 'tpc']"}:        `error: write include = ["self", "tcp"]`,
		{user: "btl = ^sm,^tcp\n"}:                     "error: write btl = ^sm,tcp",
		{user: "btl = ^sm, tcp\n"}:                     "error: still uses tcp",
		{user: "btl = !tcp\n"}:                         "error: write btl = ^tcp",
		{user: "btl = self tcp\n"}:                     "error: write btl = self,tcp",
		{user: "btl = ^sm;tcp\n"}:                      "error: still uses sm, tcp; write btl = ^sm,tcp",
		{user: "btl_tcp_if_exclude = lo docker0\n"}:    "error: write btl_tcp_if_exclude = lo,docker0",
		{user: "pml = v,ucx\n", allow: "pml_v"}:        "error: write pml = ucx,v",
		{toml: "btl_tcp_if_exclude = 'lo docker0'"}:    `warning: write btl_tcp_if_exclude = "lo,docker0"`,
		{user: "btl = ^tpc\n"}:                         "warning: so tcp stays",
		{user: "btl = ,\n"}:                            "error: ompi_info crashes",
		{user: "btl = tcp\n"}:                          "error: write btl = self,tcp",
		{user: "btl = self\npml = ob1\n"}:              "warning: only self is left",
		{user: "btl_base_exclude = vader\n"}:           "warning: only exact names",
		{system: "btl = ^tcp\n", variables: "btl=^sm"}: "warning: write OMPI_MCA_btl=^sm,tcp",
		{user: "pml = ucx,ob1\n"}:                      "warning: only the first name",
		{user: "pml = ^ob1,ucx,cm\n"}:                  "error: no pml that can win",
		{user: "pml_ob1_priority = 51\n"}:              "warning: ob1 and ucx tie",
		{user: "coll = tuned\n"}:                       "error: write coll = basic,libnbc,tuned",
		{user: "bml = ^r2\n"}:                          "error: remove this setting",
	} {
		expect(t, s, c.Load(t.Context(), s.options(t)).Problems, strings.Split(want, "\n")...)
	}
}

func TestLookupSaysWhereANameWent(t *testing.T) {
	report := catalogOf(t, inventedDump(t)).Load(t.Context(), site{}.options(t))
	for name, want := range map[string]string{"plm.rsh.agent": "moved it to PRTE_MCA_plm_ssh_agent", "btl_openib_allow_ib": "removed it"} {
		if _, err := report.Lookup(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}

func TestAValueOfTheDumpIsNoDefault(t *testing.T) {
	c := catalogOf(t, inventedDump(t))
	report := c.Load(t.Context(), site{}.options(t))
	links, _ := report.Lookup("BTL.tcp.links")
	if links.Value != "4" || links.Source.Kind != "dump" || links.Source.Line != 9 || !links.DefaultUnknown || links.Default != "" {
		t.Errorf("got %+v", links)
	}
	if exclude, _ := report.Lookup("btl_tcp_if_exclude"); exclude.Default != "lo:1" || exclude.DefaultUnknown {
		t.Errorf("got %+v", exclude)
	}
}
