// Every load context is told of the end of the process, before ProcessExit is raised.
using System;
using System.Runtime.Loader;

int main = Environment.CurrentManagedThreadId;
AppDomain.CurrentDomain.ProcessExit += (_, _) => Console.WriteLine("exit");
foreach (var context in new[] { AssemblyLoadContext.Default, new AssemblyLoadContext("plain") })
    context.Unloading += own => Console.WriteLine($"unloading {own.Name} {Environment.CurrentManagedThreadId == main}");
Console.WriteLine("end of Main");
