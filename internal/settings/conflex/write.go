package conflex

// Line returns the plainest line that reads back as the given setting.
func Line(name, text string) ([]byte, error) {
	if _, rest := CutName(name); name == "" || rest != "" || name[0] == '-' {
		return nil, errName
	}
	if err := checkValue(text); err != nil {
		return nil, err
	}
	if text == "" {
		return []byte(name + " =\n"), nil
	}
	for _, quote := range [...]string{"", `"`, `'`} {
		line := []byte(name + " = " + quote + text + quote + "\n")
		for t := range Lex(line) {
			if t.Kind == Setting && t.Line == 1 && t.Value == text {
				return line, nil
			}
		}
	}
	return nil, errUnwritable
}
