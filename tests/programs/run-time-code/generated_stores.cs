// Generated code can write to a static readonly field, as test helpers and patching libraries do.
using System;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;

RuntimeHelpers.RunClassConstructor(typeof(Clock).TypeHandle);
RuntimeHelpers.RunClassConstructor(typeof(Retry).TypeHandle);
Overwrite(typeof(Clock).GetField(nameof(Clock.Zone)), "local");
Overwrite(new Retry().GetType().GetField("s_limit", BindingFlags.NonPublic | BindingFlags.Static), 8);
Report();

[MethodImpl(MethodImplOptions.NoInlining)]
static void Report() => Console.WriteLine($"{Clock.Zone} {Retry.Limit}");

static void Overwrite<T>(FieldInfo field, T value)
{
    var method = new DynamicMethod("Set", null, [typeof(T)], field.DeclaringType);
    ILGenerator il = method.GetILGenerator();
    il.Emit(OpCodes.Ldarg_0);
    il.Emit(OpCodes.Stsfld, field);
    il.Emit(OpCodes.Ret);
    method.CreateDelegate<Action<T>>()(value);
}

static class Clock
{
    public static readonly string Zone = "UTC";
}

class Retry
{
    static readonly int s_limit = 3;
    public static int Limit => s_limit;
}
