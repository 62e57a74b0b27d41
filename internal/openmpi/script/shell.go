package script

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mca/mca/internal/openmpi/mpirun"
	"github.com/mca/mca/internal/settings/limit"
)

// A shell follows the statements of a script. This file has the order in which they run.
type shell struct {
	*state
	language Language
	// linesBefore counts the lines of the file before the text, which may be part of a Dockerfile.
	linesBefore int
}

func (sh *shell) line(at syntax.Pos) int { return sh.linesBefore + int(at.Line()) }

func (sh *shell) read(text string) error {
	variant := syntax.LangBash
	if sh.language == Zsh {
		variant = syntax.LangZsh
	}
	file, err := syntax.NewParser(syntax.Variant(variant)).Parse(strings.NewReader(strings.ToValidUTF8(text, "\ufffd")), "")
	if bad, ok := errors.AsType[syntax.ParseError](err); ok {
		if strings.HasPrefix(bad.Text, "nesting is deeper") {
			return limit.ErrDepth
		}
		return &SyntaxError{sh.line(bad.Pos), bad.Text}
	} else if bad, ok := errors.AsType[syntax.LangError](err); ok {
		return &SyntaxError{sh.line(bad.Pos), bad.Feature + " belong to another shell"}
	} else if err != nil {
		return &SyntaxError{sh.linesBefore + 1, err.Error()}
	}
	if err := sh.survey(file); err != nil {
		return err
	}
	sh.statements(file.Stmts)
	return nil
}

// survey holds a tree to the limit on nesting, and notes which variables it expands.
func (sh *shell) survey(file *syntax.File) (err error) {
	depths := []int{0}
	elses := map[*syntax.IfClause]bool{} // the tree has each below its if
	syntax.Walk(file, func(node syntax.Node) bool {
		depth := depths[len(depths)-1]
		switch node := node.(type) {
		case nil:
			depths = depths[:len(depths)-1]
			return true
		case *syntax.Block, *syntax.Subshell, *syntax.ForClause, *syntax.WhileClause, *syntax.CaseClause, *syntax.CmdSubst, *syntax.ProcSubst:
			depth++
		case *syntax.IfClause:
			elses[node.Else] = true
			if !elses[node] {
				depth++
			}
		case *syntax.ParamExp:
			if node.Param != nil && sh.wanted(node.Param.Value) {
				sh.expanded[node.Param.Value] = true
			}
		}
		if depth > limit.Depth {
			err = limit.ErrDepth
		}
		if err == nil {
			depths = append(depths, depth)
		}
		return err == nil
	})
	return err
}

func (sh *shell) statements(list []*syntax.Stmt) {
	for _, statement := range list {
		sh.statement(statement)
	}
}

func (sh *shell) statement(statement *syntax.Stmt) {
	if statement == nil || sh.err != nil {
		return
	}
	sh.redirect(statement)
	switch c := statement.Cmd.(type) {
	case *syntax.CallExpr:
		sh.call(c)
	case *syntax.DeclClause:
		sh.declare(c)
	case *syntax.Block:
		sh.statements(c.Stmts)
	case *syntax.Subshell:
		sh.subshell(c.Stmts...)
	case *syntax.TimeClause:
		sh.statement(c.Stmt)
	case *syntax.BinaryCmd:
		sh.binary(c)
	case *syntax.IfClause:
		sh.ifClause(c)
	case *syntax.CaseClause:
		sh.caseClause(c)
	case *syntax.WhileClause:
		sh.loop(c, c.Cond, c.Do)
	case *syntax.ForClause:
		sh.loop(c, nil, c.Do)
	case *syntax.FuncDecl:
		sh.function(c)
	case *syntax.ArithmCmd, *syntax.LetClause:
		sh.forgetAssigned(c)
	}
}

func (sh *shell) subshell(list ...*syntax.Stmt) { sh.isolate(func() { sh.statements(list) }) }

func (sh *shell) binary(c *syntax.BinaryCmd) {
	if c.Op == syntax.Pipe || c.Op == syntax.PipeAll {
		sh.tee(c.X, c.Y)
		sh.subshell(c.X)
		sh.subshell(c.Y)
		return
	}
	// The tree has a row of && and || with its first step at the bottom.
	row := []*syntax.BinaryCmd{c}
	for {
		inner, ok := row[len(row)-1].X.Cmd.(*syntax.BinaryCmd)
		if !ok || inner.Op != syntax.AndStmt && inner.Op != syntax.OrStmt {
			break
		}
		row = append(row, inner)
	}
	sh.statement(row[len(row)-1].X)
	// Steps with && between them are meant to run all, unless one of them is a question.
	conditional := isTest(row[len(row)-1].X)
	for _, step := range slices.Backward(row) {
		conditional = conditional || step.Op == syntax.OrStmt
		if !conditional {
			sh.statement(step.Y)
			conditional = isTest(step.Y)
			continue
		}
		sh.addBranch(Lines{sh.line(step.Y.Pos()), sh.line(step.Y.End())})
		sh.oneOf(func() { sh.statement(step.Y) })
	}
}

func isTest(statement *syntax.Stmt) bool {
	switch c := statement.Cmd.(type) {
	case *syntax.CallExpr:
		return len(c.Args) > 0 && slices.Contains([]string{"[", "test", "grep", "command", "which", "type"}, c.Args[0].Lit())
	case *syntax.TestClause, *syntax.ArithmCmd, *syntax.BinaryCmd:
		return true
	}
	return false
}

func (sh *shell) ifClause(c *syntax.IfClause) {
	sh.statements(c.Cond)
	sh.addBranch(Lines{sh.line(c.ThenPos), sh.line(c.FiPos)})
	blocks := []func(){func() { sh.statements(c.Then) }}
	for other := c.Else; other != nil; other = other.Else {
		blocks = append(blocks, func() {
			sh.statements(other.Cond)
			sh.statements(other.Then)
		})
	}
	sh.oneOf(blocks...)
}

func (sh *shell) caseClause(c *syntax.CaseClause) {
	sh.addBranch(Lines{sh.line(c.Case), sh.line(c.Esac)})
	var blocks []func()
	for _, item := range c.Items {
		blocks = append(blocks, func() { sh.statements(item.Stmts) })
	}
	sh.oneOf(blocks...)
}

// loop reads a loop once, as a round of which it is not known how many came before it.
func (sh *shell) loop(whole syntax.Node, condition, body []*syntax.Stmt) {
	sh.forgetAssigned(whole)
	sh.oneOf(func() {
		sh.statements(condition)
		sh.statements(body)
	})
}

// function reads a function where it is defined, knowing nothing of its callers.
func (sh *shell) function(c *syntax.FuncDecl) {
	sh.addBranch(Lines{sh.line(c.Pos()), sh.line(c.End())})
	outer, volatile := sh.scope, sh.volatile
	sh.scope, sh.volatile = newScope(), map[string]bool{}
	sh.partial, sh.inOtherFolder, sh.uncertain = true, true, 1
	for name, v := range sh.isolate(func() { sh.statement(c.Body) }) {
		volatile[name] = true
		outer.partial = outer.partial || v.from != nil
	}
	sh.scope, sh.volatile = outer, volatile
}

// forgetAssigned forgets each variable that a part of the script may set.
func (sh *shell) forgetAssigned(part syntax.Node) {
	forgetOperand := func(operand syntax.ArithmExpr) {
		if word, ok := operand.(*syntax.Word); ok {
			sh.forget(word.Lit())
		}
	}
	syntax.Walk(part, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && !node.Naked {
				sh.forget(node.Name.Value)
			}
		case *syntax.WordIter:
			if node.Name != nil {
				sh.forget(node.Name.Value)
			}
		case *syntax.UnaryArithm:
			forgetOperand(node.X)
		case *syntax.BinaryArithm:
			forgetOperand(node.X)
		}
		return true
	})
}

// declare follows export, declare, local and their like.
func (sh *shell) declare(c *syntax.DeclClause) {
	export, computed := c.Variant.Value == "export", false
	for _, a := range c.Args {
		if a.Name == nil {
			text := sh.text(a.Value)
			if name, value, assigns := strings.Cut(text, "="); assigns && mpirun.Known(name) {
				sh.assign(name, Word{Text: value, Line: sh.line(a.Pos())})
				text = name
			}
			switch {
			case !mpirun.Known(text):
				sh.partial = true
			case strings.HasPrefix(text, "-"):
				export = (export || strings.Contains(text, "x")) && !strings.Contains(text, "n")
				computed = computed || strings.ContainsAny(text, "ilun")
			case export:
				sh.export(text)
			}
			continue
		}
		if !a.Naked {
			sh.assignment(a)
		}
		switch {
		case export:
			sh.export(a.Name.Value)
		case computed || a.Naked:
			sh.unset(a.Name.Value)
		}
	}
}

func (sh *shell) assignment(a *syntax.Assign) {
	if a.Name == nil {
		return
	}
	name := a.Name.Value
	switch {
	case a.Index != nil:
		sh.forget(name)
	case a.Array != nil:
		sh.assignArray(a)
	case a.Append:
		sh.assign(name, Word{Text: sh.valueOf(name) + sh.text(a.Value), Line: sh.line(a.Pos())})
	default:
		sh.substitutions(a.Value)
		sh.assign(name, Word{Text: sh.text(a.Value), Line: sh.line(a.Pos())})
	}
}

func (sh *shell) assignArray(a *syntax.Assign) {
	var elements []string
	if a.Append {
		elements = sh.elementsOf(a.Name.Value)
	}
	for _, element := range a.Array.Elems {
		for _, field := range sh.fields(element.Value) {
			elements = append(elements, field.Text)
		}
	}
	sh.store(a.Name.Value, variable{value: mpirun.Unknown, elements: elements})
}

// substitutions follows the commands of a word such as $(mpirun ...).
func (sh *shell) substitutions(word *syntax.Word) {
	if word == nil {
		return
	}
	syntax.Walk(word, func(node syntax.Node) bool {
		inner, isCommand := node.(*syntax.CmdSubst)
		if isCommand {
			sh.subshell(inner.Stmts...)
		}
		return !isCommand
	})
}
