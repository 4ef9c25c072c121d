// A literal that names ControlledExecution is enough for the build to add polls.
using System;
using System.Reflection;
using System.Threading;

MethodInfo run = Type.GetType("System.Runtime.ControlledExecution, System.Private.CoreLib").GetMethod("Run");
var source = new CancellationTokenSource();
long count = 0;
new Thread(() =>
{
    while (Volatile.Read(ref count) == 0) Thread.Sleep(1);
    source.Cancel();
}).Start();
try { run.Invoke(null, [() => { while (true) Interlocked.Increment(ref count); }, source.Token]); }
catch (TargetInvocationException failure) { Console.WriteLine(failure.InnerException.GetType().Name); }
