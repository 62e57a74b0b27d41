package ob1

import "github.com/mca/mca/components/pml"

func (m *messenger) WaitPolicy() pml.WaitPolicy {
	m.loop.Lock()
	defer m.loop.Unlock()
	return m.loop.Policy()
}
