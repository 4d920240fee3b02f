"""What column names mean, in English and Chinese."""

import re
import unicodedata
from functools import lru_cache

_FILLERS = (
    "id|no|nr|num|number|name|code|of|the|per|local|utc|gmt|avg|average|mean|min|max|total|all|daily|hourly|monthly"
    r"|\d+ ?(h|m|min|mins|minutes?)|编号|代码|编码|名称|名|号|统计|平均|总"
)


class Meaning:
    """Words for one thing. They say what a whole name `means`, or are merely `within` it."""

    def __init__(self, english: str, chinese: str) -> None:
        self._any = re.compile(rf"\b({english})s?\b|{chinese}")

    def within(self, name: str) -> bool:
        return bool(self._any.search(spaced(name)))

    def means(self, name: str) -> bool:
        rest, found = self._any.subn(" ", spaced(name))
        return bool(found and re.fullmatch(rf"(\s|{_FILLERS})*", rest))


TIME = Meaning(
    "ds|date|time|datetime|timestamp|stamp|period|interval|month|quarter|year|yearmonth|week|day|start|begin|end|ending",
    "日期|时间|时刻|年月|月份|年份|月度|年度|季度|开始|结束|^[年月日]$",
)
CLOCK = Meaning("time|hour|hr|time of day|hour of day|band|period|interval|slot", "时间段?|时段|时刻|小时|^时$")
END = Meaning("end|ending|to|until", "结束|截止")
YEAR, MONTH, DAY = Meaning("year|yr", "年份?"), Meaning("month|mnth", "月份?"), Meaning("day", "^日$")
QUARTER, MINUTE = Meaning("quarter", "季度"), Meaning("minute", "分钟?")
PLACE = Meaning(
    "id|unique id|series|item|name|station|site|sensor|detector|counter|count point|location|stop|gate|port|terminal|link"
    "|segment|road|route|line|intersection|region|area|zone|city|country|indicator",
    "收费站|观测站|车站|站点|站名|站号|检测器|设备|断面|路段|路口|道路|线路|点位|卡口|港口|地区|区域|城市|指标|^名称$|^编号$",
)
PART = Meaning(
    "direction|direction of travel|dir|lane|approach|mode|vehicle class|vehicle type", "方向|车道|车型|运输方式"
)
COUNT = Meaning(
    "y|value|count|volume|vol|flow|traffic|vehicle|veh|passenger|pax|ridership|ride|rider|boarding|trip|pedestrian"
    "|transit|entry|entries|exit|total",
    "[车客人]?流量|交通量|[客货]运量|客流|[进出]站(量|人数)?|吞吐量|人数|人次|车辆数|数量|数值|艘次",
)
LEVEL = Meaning(
    "speed|occupancy|occ|density|travel time|headway|stock|mph|kph|kmh", "速度|车速|占有率|密度|期末|保有量"
)
GROWTH = Meaning("growth|yoy|percent|pct", "增长|增速|同比|环比")
ASIDE = Meaning(
    "index|unnamed( \\d+)?|row|lat|latitude|lon|lng|longitude|weekday|day of week|dow|day type|holiday|is holiday|weekend"
    "|temp|temperature|rain|rainfall|snow|precipitation|humidity|wind|cloud|weather|quality|status|flag|note|comment|remark",
    "序号|经度|纬度|星期|节假日|气温|温度|降[水雨]量?|湿度|天气|备注",
)
_TOTAL = re.compile(r"((grand|sub|daily|day|monthly|annual) ?)?(totals?|sum)( \d+ ?h)?|[合总小共]计|汇总|全天|全年")
_KNOWN = (TIME, CLOCK, PLACE, PART, COUNT, LEVEL)


@lru_cache(maxsize=1 << 16)
def spaced(name: str) -> str:
    """A name in lower-case words, without its unit: `TrafficVolume (veh/h)` is `traffic volume`."""
    name = re.sub(r"\(.*?\)|\[.*?\]", " ", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+", " ", re.sub("(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()


def is_total(name: str) -> bool:
    return bool(_TOTAL.fullmatch(spaced(name).replace("合 计", "合计")))


def is_known(name: str) -> bool:
    return any(meaning.means(name) for meaning in _KNOWN)
