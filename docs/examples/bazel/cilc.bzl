"""Builds a .NET program with cilc, as actions that Bazel can cache and distribute."""

# Bazel must know the actions before the units exist, so the units are dealt into a fixed number of directories. A
# unit's name is its hash, which keeps it in the same one.
_SPLIT = """
set -euo pipefail
cilc=$1 plan=$2 count=$3
shards=("${@:4:count}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$cilc" split --dir "$work" -o "$work/program" "${@:4+count}"
mv "$work/link.plan" "$plan"
for unit in "$work"/*.unit; do
    name=${unit##*/}
    mv "$unit" "${shards[16#${name:0:4} % count]}"
done
"""

_COMPILE = """
set -euo pipefail
shopt -s nullglob
for unit in "$2"/*.unit; do
    "$1" compile-unit "$unit" -o "$3/$(basename "$unit" .unit).o"
done
"""

def _cilc_binary(ctx):
    cilc = ctx.executable.compiler
    directories = lambda kind: [
        ctx.actions.declare_directory("{}.{}/{}".format(ctx.label.name, kind, index))
        for index in range(ctx.attr.shards)
    ]
    units, objects = directories("units"), directories("objects")
    plan = ctx.actions.declare_file(ctx.label.name + ".plan")
    ctx.actions.run_shell(
        mnemonic = "CilcSplit",
        command = _SPLIT,
        arguments = [cilc.path, plan.path, str(len(units))] + [shard.path for shard in units] +
                    [ctx.file.main.path] + ctx.attr.flags,
        inputs = [ctx.file.main] + ctx.files.deps,
        outputs = [plan] + units,
        tools = [cilc],
        use_default_shell_env = True,
    )
    for source, target in zip(units, objects):
        ctx.actions.run_shell(
            mnemonic = "CilcCompile",
            command = _COMPILE,
            arguments = [cilc.path, source.path, target.path],
            inputs = [source],
            outputs = [target],
            tools = [cilc],
        )

    executable = ctx.actions.declare_file(ctx.label.name)
    symbols = [ctx.actions.declare_file(ctx.label.name + ".dbg")] if ctx.attr.strip else []
    ctx.actions.run(
        mnemonic = "CilcLink",
        executable = cilc,
        arguments = ["link-units", plan.path, "--output=" + executable.path] +
                    ["--objects=" + shard.path for shard in objects] +
                    ["--link=" + file.path for file in ctx.files.link] +
                    (["--strip"] if ctx.attr.strip else []),
        inputs = [plan] + objects + ctx.files.link,
        outputs = [executable] + symbols,
        use_default_shell_env = True,
    )
    return [DefaultInfo(executable = executable, files = depset([executable] + symbols))]

cilc_binary = rule(
    implementation = _cilc_binary,
    executable = True,
    attrs = {
        "main": attr.label(allow_single_file = True, mandatory = True, doc = "An assembly, or one source file."),
        "deps": attr.label_list(allow_files = True, doc = "The assemblies and JSON files that lie beside it."),
        "flags": attr.string_list(doc = "More flags for `cilc split`, such as -O0."),
        "link": attr.label_list(allow_files = True, doc = "Static libraries and objects to link with."),
        "strip": attr.bool(doc = "Whether to move the symbols to NAME.dbg."),
        "shards": attr.int(default = 32, doc = "How many actions compile the units."),
        "compiler": attr.label(default = "@cilc", allow_single_file = True, executable = True, cfg = "exec"),
    },
)

def _installed_cilc(ctx):
    ctx.symlink(ctx.which("cilc") or fail("cilc is not on PATH"), "cilc")
    ctx.file("BUILD.bazel", 'exports_files(["cilc"])')

installed_cilc = repository_rule(implementation = _installed_cilc, environ = ["PATH"], local = True)
