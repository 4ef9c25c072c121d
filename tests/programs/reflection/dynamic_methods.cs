// DynamicMethod and what is built on it: calls of every kind, handlers, traces, invalid code, and code that is freed.
// also: stress
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Linq.Expressions;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Text.RegularExpressions;
using static System.Reflection.Emit.OpCodes;

static class Program
{
    static int s_total = 5;

    static DynamicMethod Method(string name, Type result, Type[] parameters, Action<ILGenerator> write)
    {
        var method = new DynamicMethod(name, result, parameters, typeof(Program));
        write(method.GetILGenerator());
        method.GetILGenerator().Emit(Ret);
        return method;
    }

    static void Show(string what, Func<object> action)
    {
        try { Console.WriteLine($"{what}: {action()}"); }
        catch (Exception e) { Console.WriteLine($"{what}: {e.GetType().Name}"); }
    }

    static int Twice(int value) => 2 * value;

    static void Collect()
    {
        for (int i = 0; i < 4; i++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }

    static void Recursion()
    {
        DynamicMethod[] parity = [.. new[] { "Even", "Odd" }.Select(name => new DynamicMethod(name, typeof(bool), [typeof(int)]))];
        for (int i = 0; i < 2; i++)
        {
            ILGenerator il = parity[i].GetILGenerator();
            Label more = il.DefineLabel();
            il.Emit(Ldarg_0); il.Emit(Brtrue, more); il.Emit(Ldc_I4, 1 - i); il.Emit(Ret);
            il.MarkLabel(more);
            il.Emit(Ldarg_0); il.Emit(Ldc_I4_1); il.Emit(Sub); il.Emit(Tailcall); il.Emit(Call, parity[1 - i]); il.Emit(Ret);
        }
        Show("mutual", () => parity[0].CreateDelegate<Func<int, bool>>()(3_000_001));
        Show("invoked", () => string.Join(" ", Enumerable.Range(0, 4).Select(n => parity[1].Invoke(null, [n]))));
    }

    static unsafe void Operands()
    {
        Show("locals", Method("Locals", typeof(string), [], il =>
        {
            Type pair = typeof(KeyValuePair<string, int[,]>);
            il.DeclareLocal(pair);
            il.Emit(Ldloca, 0); il.Emit(Ldstr, "key"); il.Emit(Ldnull); il.Emit(Call, pair.GetConstructors()[0]);
            il.Emit(Ldloca, 0); il.Emit(Constrained, pair); il.Emit(Callvirt, typeof(object).GetMethod("ToString"));
        }).CreateDelegate<Func<string>>());
        Show("calli", () => Method("Indirect", typeof(int), [typeof(nint)], il =>
        {
            il.Emit(Ldsfld, typeof(Program).GetField(nameof(s_total), BindingFlags.Static | BindingFlags.NonPublic));
            il.Emit(Ldarg_0); il.EmitCalli(Calli, CallingConventions.Standard, typeof(int), [typeof(int)], null);
        }).CreateDelegate<Func<nint, int>>()((nint)(delegate*<int, int>)&Twice));
        Show("literal", () => ReferenceEquals("shared", Method("Text", typeof(string), [], il => il.Emit(Ldstr, "shared")).Invoke(null, null)));
        var closed = Method("Length", typeof(int), [typeof(string)], il => { il.Emit(Ldarg_0); il.Emit(Callvirt, typeof(string).GetMethod("get_Length")); });
        Show("closed", () => closed.CreateDelegate<Func<int>>("four")() + " " + closed.CreateDelegate<Func<int>>("").Method.Name);
        Show("null", () => closed.CreateDelegate<Func<string, int>>()(null));
        Show("wrong delegate", () => closed.CreateDelegate<Action>());

        var raw = new DynamicMethod("Raw", typeof(int), [], typeof(Program));
        DynamicILInfo info = raw.GetDynamicILInfo();
        int token = info.GetTokenFor(((Delegate)Twice).Method.MethodHandle);
        info.SetCode([0x1F, 21, 0x28, .. BitConverter.GetBytes(token), 0x2A], 1);
        info.SetLocalSignature(SignatureHelper.GetLocalVarSigHelper().GetSignature());
        Show("DynamicILInfo", () => raw.Invoke(null, null));
    }

    static void Exceptions()
    {
        var filtered = Method("Filtered", typeof(void), [typeof(Action)], il =>
        {
            il.BeginExceptionBlock();
            il.BeginExceptionBlock();
            il.Emit(Ldarg_0); il.Emit(Callvirt, typeof(Action).GetMethod("Invoke"));
            il.BeginFinallyBlock();
            il.EmitWriteLine("finally");
            il.EndExceptionBlock();
            il.BeginExceptFilterBlock();
            il.EmitWriteLine("filter"); il.Emit(Isinst, typeof(FormatException)); il.Emit(Ldnull); il.Emit(Cgt_Un);
            il.BeginCatchBlock(null);
            il.Emit(Pop); il.EmitWriteLine("caught");
            il.EndExceptionBlock();
        }).CreateDelegate<Action<Action>>();
        filtered(() => throw new FormatException());
        try { filtered(() => throw new KeyNotFoundException()); }
        catch (KeyNotFoundException e) { Console.WriteLine(e.StackTrace.Split('\n')[1] + " " + new StackTrace(e).GetFrame(1).GetMethod().Name); }

        Show("invalid", () => Method("Underflow", typeof(int), [], _ => { }).CreateDelegate<Func<int>>()());
        var eager = new DynamicMethod("Eager", typeof(int), [], restrictedSkipVisibility: true);
        eager.GetILGenerator().Emit(Ret);
        Show("invalid at once", () => eager.CreateDelegate<Func<int>>());
    }

    static Func<int, int> Adder(int addend)
    {
        ParameterExpression x = Expression.Parameter(typeof(int));
        return Expression.Lambda<Func<int, int>>(Expression.Add(x, Expression.Constant(addend)), x).Compile();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference Dropped() => new(Adder(1).Method, trackResurrection: true);

    static long Churn()
    {
        long sum = 0;
        for (int i = 0; i < 60; i++)
        {
            sum += Adder(i)(i) + (long)Expression.Lambda<Func<double, long>>(Expression.Constant((long)i), Expression.Parameter(typeof(double))).Compile().DynamicInvoke(0.5);
            if (i % 20 == 0)
                Collect();
        }
        return sum;
    }

    static void Lifetimes()
    {
        Func<int, int> kept = Adder(100);
        WeakReference[] dropped = [.. Enumerable.Range(0, 20).Select(_ => Dropped())];
        // Only its own frame keeps this method alive, while others take the place of those that are freed.
        Expression<Func<long>> running = () => Churn() + Churn();
        Console.WriteLine($"{running.Compile()()} {kept(1)} {dropped.Count(method => method.IsAlive) < 5}");
    }

    static void Main()
    {
        Console.WriteLine($"{RuntimeFeature.IsDynamicCodeSupported} {RuntimeFeature.IsDynamicCodeCompiled}");
        Recursion();
        Operands();
        Exceptions();
        Lifetimes();
        Console.WriteLine(new Regex(@"(\w+)@(?:[a-z]+\.)+org", RegexOptions.Compiled).Match("to ann@mail.example.org").Groups[1]);
    }
}
