"""Freqtrade loads this. It makes no signals: the test enters through Freqtrade's own API."""

from freqtrade.strategy import IStrategy


class Idle(IStrategy):
    timeframe = "1m"
    stoploss = -0.05
    minimal_roi = {"0": 10}

    def populate_indicators(self, dataframe, metadata):
        return dataframe

    def populate_entry_trend(self, dataframe, metadata):
        return dataframe

    def populate_exit_trend(self, dataframe, metadata):
        return dataframe
