"""The words of the step-through page, in English and Chinese."""

from rosenblatt.render.phrases import PICTURE_PHRASES

PAGE_PHRASES = PICTURE_PHRASES | {
    "title": ("The perceptron, update by update", "感知机：逐步演示"),
    "needs_script": ("This page needs JavaScript.", "此页面需要启用 JavaScript。"),
    "play": ("Play", "播放"),
    "pause": ("Pause", "暂停"),
    "first": ("Start", "回到开始"),
    "previous": ("Previous update", "上一步"),
    "next": ("Next update", "下一步"),
    "last": ("End", "跳到最后"),
    "speed": ("Speed", "速度"),
    "a_second": ("{count} / s", "{count} 步/秒"),
    "keys": (
        "← → one update, with Shift ten · Home, End · Space plays and pauses",
        "← → 单步 · 按住 Shift 十步 · Home、End 首尾 · 空格 播放或暂停",
    ),
    "picture": ("The points and the current boundary", "样本点与当前的分界线"),
    "exact": ("exact arithmetic", "精确运算"),
    "floats": ("floating point", "浮点运算"),
    "cyclic": ("rows in order", "按顺序取样本"),
    "shuffle": ("rows shuffled", "每轮打乱顺序"),
    "random_mistake": ("a random mistake", "随机选取误分类点"),
    "batch": ("all mistakes at once", "批量更新"),
    "start": ("Start", "初始状态"),
    "position": ("Update {step} of {count}", "第 {step} 次更新，共 {count} 次"),
    "in_epoch": ("epoch {epoch}", "第 {epoch} 轮"),
    "now": ("now", "当前"),
    "before": ("before", "更新之前"),
    "in_error": ("row in error", "本步的误分类点"),
    "wrong_now": ("wrong now", "当前的误分类点"),
    "step_column": ("step", "步"),
    "row_column": ("row", "行"),
    "loss": ("loss", "损失"),
    "mistakes": ("mistakes", "误分类数"),
    "all": ("batch", "批量"),
    "no_alpha": (
        "No boundary: α is zero, so every point gets the same score, b = {b}.",
        "没有分界线：α 为零，所有点的得分都是 b = {b}。",
    ),
    "mistake_if": ("A row is a mistake when", "误分类的条件"),
    "then": ("and then", "此时更新"),
    "starting_point": ("Starting point", "初值"),
    "test": ("1. Row {row} is a mistake", "1. 第 {row} 行被误分类"),
    "test_batch": ("1. Find all mistakes: {count}", "1. 找出全部误分类点：{count} 个"),
    "move": ("2. Update", "2. 更新"),
    "result": ("3. Result", "3. 结果"),
    "standing": ("mistakes: {count} of {rows} rows", "误分类：{rows} 行中有 {count} 行"),
    "again": (
        "Row {row} is still a mistake: one update need not be enough.",
        "第 {row} 行仍被误分类：一次更新未必能纠正它。",
    ),
    "terms": ("{count} terms", "共 {count} 项"),
    "converged": (
        "Converged: epoch {epochs} met no mistake.",
        "已收敛：第 {epochs} 轮没有误分类点。",
    ),
    "max_iter": (
        "Not converged: it stopped at its limit, epoch {epochs}.",
        "未收敛：已达到 {epochs} 轮的上限。",
    ),
    "cycle": (
        "A cycle: after epoch {epochs} it was back where it had been, so more epochs cannot help.",
        "出现循环：第 {epochs} 轮结束时回到了先前的状态，再训练也无济于事。",
    ),
    "cut_short": (
        "This page holds the first {count} of {updates} updates.",
        "本页只包含 {updates} 次更新中的前 {count} 次。",
    ),
    "kept": (
        "The page follows the running weights. The model is made from them by keep = {keep}.",
        "本页显示的是当前的权重；最终模型由它们按 keep = {keep} 得出。",
    ),
    "rounded": (
        "Rounding decides here: row {row} scores exactly {exact}, but {float} in floating point. "
        "From this update on, an exact run goes another way.",
        "此处由舍入误差决定：第 {row} 行的得分精确值为 {exact}，浮点值却是 {float}。"
        "从这一步起，精确运算走的是另一条路。",
    ),
    "to_rounding": ("Rounding first matters at update {step}", "从第 {step} 次更新起受舍入影响"),
}
