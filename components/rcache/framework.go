package rcache

import "github.com/mca/mca/framework"

// Framework selects one Cache. It is optional: a runtime opens without one, and
// only using it is then an error.
var Framework = framework.NewOne[Cache]("rcache", "keeps pinned memory for reuse").Optional()
