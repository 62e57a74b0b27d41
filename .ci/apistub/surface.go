package main

import (
	"fmt"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// A surface is the exported names of a module, with the unexported and internal types that they expose.
type surface struct {
	module string
	stubs  map[string]*stub
}

// A stub is one package's part of a surface.
type stub struct {
	pkg          *types.Package
	imports      map[string]bool
	declarations map[string]string
}

func (api *surface) stubOf(pkg *types.Package) *stub {
	if api.stubs[pkg.Path()] == nil {
		api.stubs[pkg.Path()] = &stub{pkg, map[string]bool{}, map[string]string{}}
	}
	return api.stubs[pkg.Path()]
}

func (s *stub) source() string {
	var text strings.Builder
	fmt.Fprintf(&text, "package %s\n\n", s.pkg.Name())
	for _, path := range slices.Sorted(maps.Keys(s.imports)) {
		fmt.Fprintf(&text, "import %q\n", path)
	}
	for _, name := range slices.Sorted(maps.Keys(s.declarations)) {
		text.WriteString(s.declarations[name] + "\n")
	}
	return text.String()
}

func (api *surface) declare(object types.Object) {
	if object.Pkg() == nil || !strings.HasPrefix(object.Pkg().Path()+"/", api.module+"/") {
		return
	}
	s, name := api.stubOf(object.Pkg()), object.Name()
	if _, begun := s.declarations[name]; begun {
		return
	}
	s.declarations[name] = ""
	var text string
	switch object := object.(type) {
	case *types.Const:
		kind := api.spell(s, object.Type())
		if strings.HasPrefix(kind, "untyped ") {
			kind = ""
		}
		text = fmt.Sprintf("const %s %s = %s", name, kind, object.Val().ExactString())
	case *types.Var:
		text = fmt.Sprintf("var %s %s", name, api.spell(s, object.Type()))
	case *types.Func:
		text = fmt.Sprintf("func %s%s { panic(0) }", name, api.signature(s, object))
	case *types.TypeName:
		text = api.typeDeclaration(s, object)
	}
	s.declarations[name] = text
}

func (api *surface) typeDeclaration(s *stub, object *types.TypeName) string {
	if alias, ok := object.Type().(*types.Alias); ok {
		return fmt.Sprintf("type %s%s = %s", object.Name(), api.typeParams(s, alias.TypeParams()), api.spell(s, alias.Rhs()))
	}
	named := object.Type().(*types.Named)
	text := fmt.Sprintf("type %s%s %s", object.Name(), api.typeParams(s, named.TypeParams()), api.body(s, named.Underlying()))
	byName := func(a, b *types.Func) int { return strings.Compare(a.Name(), b.Name()) }
	for _, method := range slices.SortedFunc(named.Methods(), byName) {
		if method.Exported() || seals(method) {
			text += fmt.Sprintf("\nfunc (%s) %s%s { panic(0) }", api.spell(s, method.Signature().Recv().Type()), method.Name(), api.signature(s, method))
		}
	}
	return text
}

// seals reports whether an unexported method is what makes its type satisfy an exported interface.
func seals(method *types.Func) bool {
	scope := method.Pkg().Scope()
	return slices.ContainsFunc(scope.Names(), func(name string) bool {
		object := scope.Lookup(name)
		if !object.Exported() || !types.IsInterface(object.Type()) {
			return false
		}
		found, _, _ := types.LookupFieldOrMethod(object.Type(), false, method.Pkg(), method.Name())
		return found != nil
	})
}

// body spells a type's definition. Of private fields it keeps only whether they can be compared.
func (api *surface) body(s *stub, t types.Type) string {
	structure, ok := t.(*types.Struct)
	if !ok {
		return api.spell(s, t)
	}
	var fields, private string
	for i := range structure.NumFields() {
		field, tag := structure.Field(i), ""
		if structure.Tag(i) != "" {
			tag = fmt.Sprintf(" %#q", structure.Tag(i))
		}
		switch {
		case field.Embedded():
			fields += api.spell(s, field.Type()) + tag + "\n"
		case field.Exported():
			fields += field.Name() + " " + api.spell(s, field.Type()) + tag + "\n"
		case !types.Comparable(field.Type()):
			private = "_ func()\n"
		case private == "":
			private = "_ struct{}\n"
		}
	}
	return "struct {\n" + fields + private + "}"
}

func (api *surface) typeParams(s *stub, list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var params []string
	for param := range list.TypeParams() {
		params = append(params, param.Obj().Name()+" "+api.spell(s, param.Constraint()))
	}
	return "[" + strings.Join(params, ", ") + "]"
}

func (api *surface) signature(s *stub, function *types.Func) string {
	return strings.TrimPrefix(api.spell(s, function.Type()), "func")
}

// spell writes t as the stub's package would, and declares the module's types that it mentions.
func (api *surface) spell(s *stub, t types.Type) string {
	api.reach(t)
	return types.TypeString(t, func(pkg *types.Package) string {
		if pkg.Path() == s.pkg.Path() {
			return ""
		}
		s.imports[pkg.Path()] = true
		return pkg.Name()
	})
}

// declared is a *types.Named or a *types.Alias.
type declared interface {
	Obj() *types.TypeName
	TypeArgs() *types.TypeList
}

func (api *surface) reach(t types.Type) {
	switch t := t.(type) {
	case declared:
		api.declare(t.Obj())
		for argument := range t.TypeArgs().Types() {
			api.reach(argument)
		}
	case *types.Map:
		api.reach(t.Key())
		api.reach(t.Elem())
	case interface{ Elem() types.Type }:
		api.reach(t.Elem())
	case *types.Signature:
		for param := range t.TypeParams().TypeParams() {
			api.reach(param.Constraint())
		}
		api.reach(t.Params())
		api.reach(t.Results())
	case *types.Tuple:
		for variable := range t.Variables() {
			api.reach(variable.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			api.reach(field.Type())
		}
	case *types.Interface:
		for method := range t.ExplicitMethods() {
			api.reach(method.Type())
		}
		for embedded := range t.EmbeddedTypes() {
			api.reach(embedded)
		}
	case *types.Union:
		for term := range t.Terms() {
			api.reach(term.Type())
		}
	}
}
