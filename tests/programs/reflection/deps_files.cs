// The host names the manifests of the application and its framework, and libraries read them to find assemblies.
// Nothing else here would make the program open.
using System;
using System.IO;
using System.Linq;

class DepsFiles
{
    static void Main()
    {
        string[] paths = ((string)AppContext.GetData("APP_CONTEXT_DEPS_FILES")).Split(';');
        Console.WriteLine(string.Join(" ", paths.Select(Path.GetFileName)));
        Console.WriteLine(paths[0] == Path.ChangeExtension(typeof(DepsFiles).Assembly.Location, "deps.json"));

        string framework = (string)AppContext.GetData("FX_DEPS_FILE");
        Console.WriteLine(framework == paths[^1]);
        Console.WriteLine(Path.GetDirectoryName(framework) == Path.GetDirectoryName(typeof(object).Assembly.Location));
        Console.WriteLine(new FileInfo(framework).Length);
        Console.WriteLine(File.ReadLines(framework).Count(line => line.Contains(".dll")));
        Console.WriteLine(File.Exists(Path.Combine(AppContext.BaseDirectory, "Other.deps.json")));
        Console.WriteLine(((string)AppContext.GetData("PROBING_DIRECTORIES")).Length);
    }
}
