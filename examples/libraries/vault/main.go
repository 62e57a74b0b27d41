// Command vault keeps blobs and a journal, with two libraries that each declare a framework named storage.
//
//	echo hello | vault put greeting
//	vault get greeting --set journal_storage stderr
//	vault config params
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mca/mca/config"
	"github.com/mca/mca/examples/libraries/blob"
	"github.com/mca/mca/examples/libraries/journal"
	"github.com/mca/mca/framework"
	"github.com/mca/mca/framework/cli"
)

var components = slices.Concat(
	framework.Under("blob", blob.Components()...),
	framework.Under("journal", journal.Components()...),
)

var options = framework.Options{
	Standard: config.Standard{Prefix: "VAULT_", File: "vault.toml", Folder: "vault", Flag: "set"},
	Defaults: map[string]string{"journal_storage_disk_path": "vault.log"},
}

func main() {
	root := &cobra.Command{Use: "vault", Short: "Keep blobs, and a journal of their use"}
	putCommand := &cobra.Command{Use: "put NAME", Short: "Store standard input", Args: cobra.ExactArgs(1)}
	getCommand := &cobra.Command{Use: "get NAME", Short: "Print a blob", Args: cobra.ExactArgs(1)}

	settings := &cobra.Command{Use: "config", Short: "Show and check the settings"}
	root.AddCommand(putCommand, getCommand, settings)
	commands := cli.Mount(settings, options, components...)
	commands.AddFlags(root, "journal_storage")

	putCommand.RunE, getCommand.RunE = journalled(commands, put), journalled(commands, get)
	os.Exit(commands.Execute(context.Background(), os.Args[1:]))
}

// An action does a command's work on one blob.
type action func(cmd *cobra.Command, store blob.Store, name string) error

// journalled opens both libraries, does the action and records it.
func journalled(commands *cli.Commands, do action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		rt, err := framework.Open(cmd.Context(), commands.Options(), components...)
		if err != nil {
			return err
		}
		err = blob.Storage.Use(rt, func(store blob.Store) error { return do(cmd, store, args[0]) })
		if err == nil {
			err = journal.Record(rt, cmd.Name(), args[0])
		}
		return errors.Join(err, rt.Close(cmd.Context()))
	}
}

func put(cmd *cobra.Command, store blob.Store, name string) error {
	data, err := io.ReadAll(cmd.InOrStdin())
	if err != nil {
		return err
	}
	return store.Put(name, data)
}

func get(cmd *cobra.Command, store blob.Store, name string) error {
	data, err := store.Get(name)
	if err != nil {
		return err
	}
	_, err = cmd.OutOrStdout().Write(data)
	return err
}
