// What a program finds when it looks for its assemblies as files, or by a name that only its data has.
using System;
using System.Diagnostics;
using System.Formats.Tar;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Xml.Linq;

[assembly: AssemblyFileVersion("3.1.4.1"), AssemblyProduct("Files")]

string own = typeof(Program).Assembly.Location, core = typeof(object).Assembly.Location;
string home = AppContext.BaseDirectory, framework = RuntimeEnvironment.GetRuntimeDirectory();
FileVersionInfo version = FileVersionInfo.GetVersionInfo(own);
Console.WriteLine($"{version.FileVersion} {version.ProductName} {FileVersionInfo.GetVersionInfo(core).FileMajorPart}");

Console.WriteLine(string.Join(' ', Directory.GetFiles(home, "*.dll").Select(Path.GetFileName)));
Console.WriteLine(new DirectoryInfo(home).EnumerateFiles("*.dll").Single().Length > 0);
Console.WriteLine(Directory.GetDirectories(home).Any(framework.StartsWith));
Console.WriteLine($"{Directory.Exists(framework)} {File.Exists(framework.TrimEnd('/'))} {Directory.Exists(framework + "Facades")}");
string[] files = Directory.GetFiles(framework, "*.dll");
Console.WriteLine($"{files.Contains(core)} {files.All(File.Exists)} {files.Any(file => file.Contains("Cilc"))}");
string[] trusted = ((string)AppContext.GetData("TRUSTED_PLATFORM_ASSEMBLIES")).Split(':');
Console.WriteLine($"{trusted.Contains(own)} {trusted.Contains(core)} {trusted.All(File.Exists)}");
try { Directory.GetFiles(home + "absent"); }
catch (DirectoryNotFoundException) { Console.WriteLine("absent"); }
Console.WriteLine($"{File.GetLastWriteTime(own) <= Process.GetCurrentProcess().StartTime.AddSeconds(1)} {File.GetLastWriteTime(own) == File.GetLastWriteTime(own)}");
Console.WriteLine(File.ResolveLinkTarget(own, returnFinalTarget: true) is null);
var archive = new MemoryStream();
using (var writer = new TarWriter(archive, leaveOpen: true))
    writer.WriteEntry(own, null);
archive.Position = 0;
Console.WriteLine(new TarReader(archive).GetNextEntry().Length == new FileInfo(own).Length);

// A real file of the same name is listed once.
if (!File.Exists(Path.ChangeExtension(own, "pdb")))
    File.WriteAllBytes(own, File.ReadAllBytes(own));
Console.WriteLine(Directory.GetFiles(home, "*.dll").Length);

foreach (var (type, facade) in new[] { (typeof(XElement), "qniL.lmX.metsyS"), (typeof(Lazy<>), "bilrocsm"), (typeof(Stream), "OI.metsyS") })
    Console.WriteLine(Type.GetType($"{type.FullName}, {string.Concat(facade.Reverse())}") == type);
