// A closed program cannot read the manifests, but is told their paths.
// also: closed
using System;
using System.IO;

foreach (string property in new[] { "APP_CONTEXT_DEPS_FILES", "FX_DEPS_FILE" })
{
    string[] paths = ((string)AppContext.GetData(property)).Split(';');
    Console.WriteLine(string.Join(" ", Array.ConvertAll(paths, Path.GetFileName)));
    Console.WriteLine($"{Array.TrueForAll(paths, Path.IsPathRooted)} {Path.GetDirectoryName(paths[0]) + "/" == AppContext.BaseDirectory}");
}
