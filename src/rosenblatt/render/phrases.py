"""The words in pictures, in English and Chinese. The Chinese terms are Li Hang's."""

from collections.abc import Mapping

from rosenblatt.common.messages import LANGUAGES
from rosenblatt.errors import SettingError

PICTURE_PHRASES = {
    "primal": ("primal form", "原始形式"),
    "dual": ("dual form", "对偶形式"),
    "delta": ("delta rule", "delta 规则"),
    "sklearn": ("Perceptron (scikit-learn's)", "Perceptron（同 scikit-learn）"),
    "averaged": ("averaged", "平均感知机"),
    "with_kernel": ("{name}, {kernel} kernel", "{name}，{kernel} 核"),
    "from": ("{name}, from {init}", "{name}，初值 {init}"),
    "random": ("a random start", "随机"),
    "scaled": ("scaled {name}", "{name}（已标准化）"),
    "misclassified": ("misclassified", "误分类点"),
    "with_errors": ("{name}: {count} wrong", "{name}：误分类 {count} 个"),
    "about": ("{name}: {text}", "{name}：{text}"),
    "no_line": (
        "No line: w is zero, so every point gets the same score, b = {b}.",
        "没有直线：w 为零，所有点的得分都是 b = {b}。",
    ),
    "zero_weights": ("No line: w is zero.", "没有直线：w 为零。"),
    "out_of_view": ("The boundary lies outside the picture.", "分界线在图的范围之外。"),
    "no_surface": ("In three columns, only a plane is drawn.", "三维图中只画平面，不画曲面。"),
    "at_start": ("at the start", "初始状态"),
    "after": ("after update {step}", "第 {step} 次更新后"),
    "ends_well": ("converged", "已收敛"),
    "ends_in_cycle": ("a cycle", "出现循环"),
    "ends_in_max_iter": ("out of epochs", "轮数用尽"),
    "next_row": ("next update", "下一次更新的点"),
    "update": ("update", "更新次数"),
    "epoch": ("epoch", "轮次"),
    "updates": ("updates", "更新次数"),
    "eta": ("learning rate η", "学习率 η"),
    "sum": ("loss: sum over the mistakes", "损失：误分类点之和"),
    "mean": ("loss: mean over all rows", "损失：全部样本的平均"),
    "max": ("loss: worst single row", "损失：最大的一项"),
    "epoch_loss": ("loss met during the epoch", "本轮累计的损失"),
    "unconverged": ("did not converge", "未收敛"),
    "rest": ("the rest", "其余各类"),
    "separable": ("Separable, with margin {margin}", "线性可分，间隔为 {margin}"),
    "inseparable": ("Not separable: the hulls meet", "线性不可分：两类的凸包相交"),
    "undecided": ("Undecided", "未能判定"),
    "projected": (
        "({count} columns, projected onto two directions)",
        "（{count} 列投影到两个方向）",
    ),
    "widest_plane": ("widest plane", "最大间隔超平面"),
    "some_plane": ("a separating plane", "分离超平面"),
    "margin_edges": ("score = ±margin", "得分 = ±间隔"),
    "nearest": ("nearest rows", "最近的点"),
    "witness": ("witness rows", "作为证据的点"),
    "common_point": ("a point in both hulls", "两个凸包的公共点"),
    "row_number": ("row {row}", "第 {row} 行"),
    "rows": ("rows {rows}", "第 {rows} 行"),
    "between_means": ("from one class's mean towards the other's", "两类均值连线的方向"),
    "across_plane": ("across the plane", "超平面的法向"),
    "most_spread": ("direction of most spread", "方差最大的方向"),
    "remaining_spread": ("most spread in what remains", "其余方向中方差最大者"),
}


def phrases_in(lang: str, table: Mapping[str, tuple[str, str]] = PICTURE_PHRASES) -> dict[str, str]:
    if lang not in LANGUAGES:
        raise SettingError("lang", f"must be 'en' or 'zh', not {lang!r}.")
    return {key: each[LANGUAGES.index(lang)] for key, each in table.items()}
